"""Signs each real agent in to the mock backend, with made-up credentials.

Each function writes the program's files and returns the variables that it needs.
"""

import base64
import json
import subprocess
import time
from contextlib import ExitStack
from datetime import UTC, datetime
from pathlib import Path
from typing import NamedTuple

from ..isolation import short_folder
from .backend import ACCOUNT, HOUR, URL

_CODEX = """\
model = "gpt-6-sol"
model_reasoning_effort = "medium"
check_for_update_on_startup = false
analytics = { enabled = false }
feedback = { enabled = false }
features = { apps = false, plugins = false }
otel = { metrics_exporter = "none" }
"""
_CODEX_BY_SIGN_IN = {
    "chatgpt": f"""\
cli_auth_credentials_store = "file"
chatgpt_base_url = "{URL}/backend-api"
openai_base_url = "{URL}/backend-api/codex"
""",
    # Codex's own sandbox needs kernel features that a container may lack.
    "api": f"""\
sandbox_mode = "danger-full-access"
approval_policy = "never"
model_provider = "mock"
model_providers.mock = {{ name = "Mock", base_url = "{URL}/v1", wire_api = "responses" }}
""",
}
_KEY = "sk-ant-made-up-for-a-mock-backend"
CERTIFICATE = "mock.pem"  # It lies in the server's home, and holds its key too.
CLAUDE_PLANS = {
    "max": {"five_hour": 13, "seven_day": 41},
    "team": {"five_hour": 13, "seven_day": 41},
    "enterprise": {"five_hour": 2},
    "pro": {},
}
"""The percentage that is used of each window of each plan. With none, the look-up gets a 429."""


class Account(NamedTuple):
    """Where an agent is signed in, and how."""

    home: Path
    project: Path
    trusted: bool
    how: str
    cleanup: ExitStack  # It is closed once the agents have ended.


def _sign_in_codex(account):
    """With "chatgpt", Codex looks up an account and has limits. With "api", it has a model."""
    _, project, trusted, how, cleanup = account
    # Codex puts a socket in its home, and warns about a home under /tmp.
    codex_home = cleanup.enter_context(short_folder("/var/tmp"))
    trust = f'[projects.{json.dumps(str(project))}]\ntrust_level = "trusted"\n' if trusted else ""
    (codex_home / "config.toml").write_text(_CODEX + _CODEX_BY_SIGN_IN[how] + trust)
    _write(codex_home / "app-server-daemon/settings.json", updater={"autoUpdateEnabled": False})
    variables = _sign_in_to_chatgpt(codex_home) if how == "chatgpt" else {}
    return {"CODEX_HOME": str(codex_home), **variables}


def _sign_in_to_chatgpt(codex_home):
    token = _unsigned_token()
    tokens = {"id_token": token, "access_token": token, "refresh_token": "made-up"}
    _write(
        codex_home / "auth.json",
        auth_mode="chatgpt",
        last_refresh=datetime.now(UTC).isoformat(),
        tokens={**tokens, "account_id": ACCOUNT},
    )
    return {
        "CODEX_APP_SERVER_CHATGPT_BASE_URL": f"{URL}/backend-api",
        "CODEX_AUTHAPI_BASE_URL": URL,
        "CODEX_REFRESH_TOKEN_URL_OVERRIDE": f"{URL}/refresh",
        "CODEX_REVOKE_TOKEN_URL_OVERRIDE": f"{URL}/revoke",
    }


def _sign_in_claude(account):
    """Claude gets the plan that `how` names, if that is one of `CLAUDE_PLANS`, or else an API key.

    It has leave to run `sleep`, to schedule prompts and to start subagents without asking.
    """
    home, project, trusted, how, _ = account
    allowed = ["Bash(sleep:*)", "CronCreate", "CronDelete", "ScheduleWakeup", "Monitor", "Agent"]
    # Its logo would otherwise move for a second, and a screen that keeps changing is not closed.
    _write(
        home / ".claude/settings.json", permissions={"allow": allowed}, prefersReducedMotion=True
    )
    _write(
        home / ".claude.json",
        hasCompletedOnboarding=True,
        customApiKeyResponses={"approved": [_KEY[-20:]], "rejected": []},
        projects={str(project): {"hasTrustDialogAccepted": trusted}},
    )
    with_key = {
        "ANTHROPIC_API_KEY": _KEY,
        "ANTHROPIC_BASE_URL": URL,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    }
    return {
        "CLAUDE_CODE_DISABLE_OFFICIAL_MARKETPLACE_AUTOINSTALL": "1",
        "DISABLE_AUTOUPDATER": "1",
        **(_subscribe(home, how) if how in CLAUDE_PLANS else with_key),
    }


def _subscribe(home, plan):
    """A subscriber's Claude calls fixed addresses, so the mock answers as its HTTPS proxy."""
    login = {
        "accessToken": f"made-up-{plan}",
        "refreshToken": "made-up",
        "expiresAt": (int(time.time()) + 1000 * HOUR) * 1000,
        "scopes": ["user:inference", "user:profile"],
        "subscriptionType": plan,
    }
    _write(home / ".claude/.credentials.json", claudeAiOauth=login)
    pem = home / CERTIFICATE
    request = "openssl req -x509 -nodes -days 2 -subj /CN=mock -newkey rsa:2048 -keyout - -addext"
    command = [*request.split(), "subjectAltName=DNS:api.anthropic.com"]
    pem.write_bytes(subprocess.run(command, check=True, capture_output=True).stdout)
    return {"HTTPS_PROXY": URL, "NODE_EXTRA_CA_CERTS": str(pem)}


def _sign_in_opencode(account):
    """OpenCode trusts any folder. It has the models mock and other, and asks before `touch`."""
    provider = {
        "npm": "@ai-sdk/anthropic",
        "models": {"mock": {}, "other": {}},
        "options": {"baseURL": "{env:MOCK_BASE_URL}/v1", "apiKey": _KEY},
    }
    _write(
        account.home / ".config/opencode/opencode.json",
        model="mock/mock",
        provider={"mock": provider},
        enabled_providers=["mock"],
        permission={"bash": {"*": "allow", "touch *": "ask"}},
        autoupdate=False,
    )
    # Each start would otherwise try to install this package, and each turn would draw a spinner.
    (account.home / ".config/opencode/node_modules").mkdir()
    installed = {"": {"dependencies": {"@opencode-ai/plugin": "*"}}}
    _write(account.home / ".config/opencode/package-lock.json", packages=installed)
    _write(account.home / ".local/state/opencode/kv.json", animations_enabled=False)
    return {"MOCK_BASE_URL": URL, "OPENCODE_DISABLE_MODELS_FETCH": "1"}


def _sign_in_copilot(account):
    """Copilot works with no GitHub account if it is offline and has a provider of the user's."""
    folders = [str(account.project)] if account.trusted else []
    _write(account.home / ".copilot/config.json", trustedFolders=folders)
    return {
        "COPILOT_OFFLINE": "true",
        "COPILOT_AUTO_UPDATE": "false",
        "COPILOT_MODEL": "claude-sonnet-4.5",
        "COPILOT_PROVIDER_TYPE": "anthropic",
        "COPILOT_PROVIDER_BASE_URL": URL,
        "COPILOT_PROVIDER_API_KEY": _KEY,
    }


SIGN_INS = {
    "codex": _sign_in_codex,
    "claude": _sign_in_claude,
    "opencode": _sign_in_opencode,
    "copilot": _sign_in_copilot,
}


def _unsigned_token():
    login = {
        "chatgpt_account_id": ACCOUNT,
        "chatgpt_user_id": "nobody",
        "chatgpt_plan_type": "plus",
    }
    claims = {
        "https://api.openai.com/auth": login,
        "email": "user@example.invalid",
        "exp": int(time.time()) + 1000 * HOUR,
    }
    return f"{_segment({'alg': 'none'})}.{_segment(claims)}.{_segment('unsigned')}"


def _segment(value):
    return base64.urlsafe_b64encode(json.dumps(value).encode()).rstrip(b"=").decode()


def _write(path, **fields):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(fields))
