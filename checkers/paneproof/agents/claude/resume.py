"""Says which command brings Claude Code back as it was."""

import re
from collections.abc import Sequence
from typing import ClassVar

from paneproof.agents.claude.composer import mode_shown
from paneproof.agents.claude.facts import Choices, ClaudeFacts
from paneproof.agents.launch import Known, Option, Resumer, Takes, each_fits, table
from paneproof.core.model import Look

BYPASS = "--dangerously-skip-permissions"
_ALLOW_BYPASS = "--allow-dangerously-skip-permissions"

_WORD = each_fits(r"[\w.:/@,\[\]-]{0,200}")
_PATH = each_fits(r"(?!.*://)[^{}\"\n]{1,1024}")  # Neither inline JSON nor a URL is one.
# A rule such as Bash(git log:*) is a command's start. With = or a quote it may hold a credential.
_TOOLS = each_fits(r"(?:[\w*, -]|\((?:[\w*.,/~ -]|:(?!//))*\))*")

_SWITCHES = """
    allow-account-switch allow-dangerously-skip-permissions allow-other-models
    agents-view-if-allowed await-claim await-initialize ax-screen-reader bare brief chrome
    dangerously-skip-permissions debug-to-stderr deep-link-origin disable-slash-commands
    enable-auth-status enable-auto-mode exclude-dynamic-system-prompt-sections
    forward-subagent-text host-auth-is-org-sign-in ide include-hook-events
    include-partial-messages include-unsupported-models managed-settings-in-initialize no-chrome
    no-session-persistence plan-mode-required replay-user-messages restricted safe-mode
    session-mirror strict-mcp-config verbose
"""
_WITH_A_WORD = """
    advisor agent agent-color agent-id agent-name agent-type autocompact effort fallback-model
    fast-mode forward-home-settings inherit-permission-mode input-format max-budget-usd
    max-thinking-tokens max-turns model output-format parent-session-id permission-mode
    permission-prompt-tool permission-prompts proactivity setting-sources system-prompt-snapshot
    task-budget team-name teammate-mode thinking thinking-display workload
"""
_WITH_A_PATH = """
    agents append-subagent-system-prompt-file append-system-prompt-file debug-file
    lead-shell-folder messaging-socket-path plugin-dir plugin-dir-no-mcp project-config-root
    settings system-prompt-file tree-ready-file
"""
_WITH_ANY_TEXT = """
    append-subagent-system-prompt append-system-prompt client-data-url initialize-fields
    instruction-dirs json-schema launch-model-request lead-verify-key managed-settings name
    plan-mode-instructions plugin-url remote-control-session-name-prefix runner-declares sdk-url
    system-prompt watch-artifact watch-artifact-no-autoreact
"""
# These choose the conversation, give a prompt, or do something once at the start.
_SWITCHES_ONCE = """
    background continue desktop fork-session help init init-only maintenance print
    reply-on-resume tmux version
"""
_WITH_A_VALUE_ONCE = """
    attach-serve correlation-id deep-link-cwd-b64 deep-link-last-fetch deep-link-repo environment
    on-branch pool prefill prefill-b64 ref resume-drops-turn resume-session-at rewind-files
    session-began-as-copy session-id
"""
# Remote control was proved to be off, so it must not come back on.
_MAYBE_A_VALUE_ONCE = "cloud from-pr remote remote-control resume teleport worktree"

_KNOWN = {
    **table(_SWITCHES, Known(Takes.NONE)),
    **table(_WITH_A_WORD, Known(Takes.ONE, _WORD)),
    **table(_WITH_A_PATH, Known(Takes.ONE, _PATH)),
    **table(_WITH_ANY_TEXT, Known(Takes.ONE)),
    **table("debug prompt-suggestions", Known(Takes.OPTIONAL, each_fits(r"[\w!,-]*"))),
    **table("betas channels dangerously-load-development-channels", Known(Takes.MANY, _WORD)),
    **table("add-dir checkout-stand-in mcp-config", Known(Takes.MANY, _PATH)),
    **table("allowedTools disallowedTools tools", Known(Takes.MANY, _TOOLS)),
    **table(_SWITCHES_ONCE, Known(Takes.NONE, is_repeated=False)),
    **table(_WITH_A_VALUE_ONCE, Known(Takes.ONE, is_repeated=False)),
    **table(_MAYBE_A_VALUE_ONCE, Known(Takes.OPTIONAL, is_repeated=False)),
    "--file": Known(Takes.MANY, is_repeated=False),
}


class _Resumer(Resumer[ClaudeFacts]):
    known = _KNOWN
    aliases: ClassVar = {
        "--allowed-tools": "--allowedTools",
        "--disallowed-tools": "--disallowedTools",
        "--bg": "--background",
        "--rc": "--remote-control",
        "-c": "--continue",
        "-d": "--debug",
        "-h": "--help",
        "-n": "--name",
        "-p": "--print",
        "-r": "--resume",
        "-v": "--version",
        "-w": "--worktree",
    }
    steering = (
        r"ANTHROPIC_\w+|CLAUDE_CONFIG_DIR|CLAUDE_ENV_FILE|IS_SANDBOX"
        r"|CLAUDE_CODE_(USE_\w+|SKIP_\w+_AUTH|OAUTH_\w+|API_KEY_\w+|CLIENT_(CERT|KEY)\w*"
        r"|\w*(PROXY|SANDBOX|PERMISSION|MANAGED|GATEWAY)\w*|SAFE_MODE|SIMPLE|SHELL_PREFIX"
        r"|SUBPROCESS_ENV_SCRUB|SUBAGENT_MODEL|PLUGIN_DIRS|EXTRA_BODY|SKIP_PROMPT_HISTORY)"
        r"|AWS_\w+|AZURE_\w+|CLOUD_ML_REGION|VERTEX_REGION_\w+|GCLOUD_PROJECT|CLOUDSDK_CONFIG"
        r"|GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_\w+)"
    )
    clear_variables = (
        r"CLAUDE_(CONFIG_DIR|ENV_FILE)|IS_SANDBOX|CLOUD_ML_REGION|VERTEX_REGION_\w+"
        r"|ANTHROPIC_(\w*MODEL|CONFIG_DIR|PROFILE|BETAS|VERTEX_PROJECT_ID)"
        r"|CLAUDE_CODE_((USE|SKIP|ENABLE|DISABLE|EXPERIMENTAL)_\w+|MAX_\w+_TOKENS|NO_FLICKER"
        r"|SAFE_MODE|SIMPLE|SUBPROCESS_ENV_SCRUB|SUBAGENT_MODEL|EFFORT_LEVEL|PLUGIN_DIRS)"
        r"|DISABLE_(AUTOUPDATER|TELEMETRY|ERROR_REPORTING|PROMPT_CACHING|COMPACT|AUTO_COMPACT)"
        r"|MAX_(THINKING|MCP_OUTPUT)_TOKENS|(API|BASH_DEFAULT|BASH_MAX)_TIMEOUT_MS"
        r"|MCP_(TOOL_)?TIMEOUT|NODE_TLS_REJECT_UNAUTHORIZED"
    )
    prunes_conversations = names_conversation_at_exit = True

    def options_now(
        self, launched: Sequence[Option], look: Look, facts: ClaudeFacts
    ) -> list[Option]:
        """A resume takes the model of the last reply by itself, unless an option overrules it."""
        choices = facts.log.choices if facts.log else Choices()
        given = {each.name: "".join(each.values) for each in launched}
        effort = choices.effort or given.get("--effort")
        now = {
            "--model": _model_now(choices, given.get("--model")),
            "--effort": effort and (choices.replied_effort or effort),
            # Only the footer shows a change of the mode before the next prompt.
            "--permission-mode": (mode := mode_shown(look) or choices.mode),
        }
        changed = [Option(name, (value,)) for name, value in now.items() if value]
        outdated = {each.name for each in changed}
        could_bypass = BYPASS in given or given.get("--permission-mode") == "bypassPermissions"
        if could_bypass and mode not in (None, "bypassPermissions"):
            outdated |= {BYPASS, _ALLOW_BYPASS}
            changed.append(Option(_ALLOW_BYPASS))
        if facts.log:  # It has the name, and any later one.
            outdated.add("--name")
        if choices.folders:
            changed.append(Option("--add-dir", choices.folders))
        return [*(each for each in launched if each.name not in outdated), *changed]

    def arguments(self, options: Sequence[Option], conversations: Sequence[str]) -> list[str]:
        words = []
        for option in options:
            known = self.known.get(option.name)
            if option.values and known and known.takes is Takes.OPTIONAL:
                words.append(f"{option.name}={option.values[0]}")  # Its value may start with -.
            else:
                words += [option.name, *option.values]
        if conversations:
            words += ["--resume", *(conversations if len(conversations) == 1 else ())]
        return words

    def named_at_exit(self, screen: str) -> str | None:
        named: list[str] = re.findall(
            r"Resume this session with:\s[^\n]*--resume\s([0-9a-f-]{36})", screen
        )
        return named[-1] if named else None


def _model_now(choices: Choices, launched: str | None) -> str | None:
    """The model that was asked for, unless the last reply shows a change that has no record."""
    asked, replied = choices.model or launched, choices.replied_model
    if not isinstance(asked, str):
        return replied if asked else None
    # An alias such as opus[1m] says more than the id that it stands for.
    still_holds = asked in ("default", "opusplan") or asked.removesuffix("[1m]") in (replied or "")
    return asked if still_holds else replied or asked


RESUMER = _Resumer()
