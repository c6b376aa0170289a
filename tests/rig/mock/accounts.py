"""Signs Codex and Claude Code in to the mock backend, with made-up credentials.

Each function writes the program's files and returns the variables that it needs.
"""

import base64
import json
import time
from datetime import UTC, datetime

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
_CLAUDE_KEY = "sk-ant-made-up-for-a-mock-backend"


def sign_in_codex(codex_home, project, trusted, how):
    """With "chatgpt", Codex looks up an account and has limits. With "api", it has a model."""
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


def sign_in_claude(home, project, trusted):
    """Claude gets an API key, and leave to run `sleep` and to schedule prompts without asking."""
    _write(home / ".claude/settings.json", permissions={"allow": ["Bash(sleep:*)", "CronCreate"]})
    _write(
        home / ".claude.json",
        hasCompletedOnboarding=True,
        customApiKeyResponses={"approved": [_CLAUDE_KEY[-20:]], "rejected": []},
        projects={str(project): {"hasTrustDialogAccepted": trusted}},
    )
    return {
        "ANTHROPIC_API_KEY": _CLAUDE_KEY,
        "ANTHROPIC_BASE_URL": URL,
        "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
        "DISABLE_AUTOUPDATER": "1",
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
    path.parent.mkdir(exist_ok=True)
    path.write_text(json.dumps(fields))
