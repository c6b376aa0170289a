"""Reads Codex's command line, and chooses the options that bring a conversation back."""

import re
from collections.abc import Iterator, Mapping, Sequence
from typing import TYPE_CHECKING, ClassVar

from paneproof.agents.interim import Records
from paneproof.agents.launch import Known, Option, Resumer, Takes
from paneproof.core.model import Look, Role, Unknown
from paneproof.screen.flat import flat

if TYPE_CHECKING:
    from paneproof.agents.codex.log import Settings

BYPASS = "--dangerously-bypass-approvals-and-sandbox"
_PERMISSION_SWITCHES = {BYPASS, "--yolo", "--approve-for-me"}
_PERMISSION_OPTIONS = {"-a", "--ask-for-approval", "-s", "--sandbox"}
_PERMISSION_KEYS = {"approval_policy", "sandbox_mode", "sandbox_workspace_write.network_access"}
_TIER = {"-m", "--model", "model", "model_reasoning_effort"}
_FOLDER = {"-C", "--cd"}
CONFIG = {"-c", "--config"}

SAFE_SWITCHES = frozenset(
    {*_PERMISSION_SWITCHES, "--no-alt-screen", "--no-daemon", "--oss", "--search"}
    | {"--strict-config", "--dangerously-bypass-hook-trust"}
)
SAFE_OPTIONS = frozenset(
    {*_PERMISSION_OPTIONS, *_FOLDER, "-m", "--model", "-p", "--profile", "--add-dir"}
    | {"--local-provider", "--enable", "--disable"}
)
_SAFE_KEYS = {*_PERMISSION_KEYS, "model", "model_reasoning_effort", "model_reasoning_summary"}
_SAFE_KEYS |= {"model_verbosity", "model_provider", "service_tier", "web_search"}
TAKES_A_VALUE = {*SAFE_OPTIONS, *CONFIG, "-i", "--image", "--env"}
TAKES_A_VALUE |= {"--remote", "--remote-auth-token-env"}
# `resume` and `fork` are the only subcommands that lead to the ordinary composer.
_OTHER_SUBCOMMANDS = re.compile(
    r"a|e|agents|app|apply|archive|cloud|completion|debug|delete|doctor|exec|features|help|login"
    r"|logout|mcp|plugin|queue|remote-control|review|sandbox|unarchive|update"
    r"|(app|exec|mcp)-server|migrate-[a-z-]+"
)
# Any other app-server belongs to whoever started it, and ends with them.
_OF_THE_DAEMON = {"--managed-daemon", "pid-update-loop"}


def role_of(arguments: Sequence[str]) -> Role:
    """Whether these are the arguments of an interactive Codex, of its daemon or of neither."""
    first = next((word for word, _ in _paired(arguments) if word == "--" or word[0] != "-"), "")
    if first == "app-server" and _OF_THE_DAEMON.intersection(arguments):
        return Role.DAEMON
    is_helper = bool(arguments) and arguments[0].startswith("--codex-run-as-")
    return Role.OTHER if is_helper or _OTHER_SUBCOMMANDS.fullmatch(first) else Role.AGENT


def spelled_out(arguments: Sequence[str]) -> list[str]:
    """The arguments with `-sread-only` as two words, and without the picker's own switches."""
    words: list[str] = []
    for word in arguments:
        if joined := re.fullmatch(r"(-[acCimps])=?(.+)", word, re.DOTALL):
            words += joined.groups()
        elif word not in ("--last", "--all", "--include-non-interactive"):
            words.append(word)
    return words


def is_safe_setting(setting: str) -> bool:
    """Whether this value of `-c` gives a known key a plain word."""
    key, _, value = setting.partition("=")
    return key in _SAFE_KEYS and re.fullmatch(r'("?)[\w./:-]{1,128}\1', value) is not None


def folder_in(arguments: Sequence[str]) -> str:
    """The folder that the arguments tell Codex to work in. It may be relative, or empty."""
    pairs = _paired(spelled_out(arguments))
    return next((value[0] for word, value in pairs if word in _FOLDER), "")


def options_to_resume(
    options: Sequence[str], settings: Sequence["Settings"], folder: str, is_shared: bool
) -> tuple[str, ...]:
    """The safe `options` of a Codex, less what has been changed inside it since it started.

    `settings` are those of each conversation that it may hold, and `folder` is where it is to be
    resumed. A resume brings back the model, the effort and permissions that were chosen by name,
    unless an option overrules them. It does not bring back a sandbox that an option chose.
    """
    stale, added = set(_TIER), []
    if any(each.active_permission_profile for each in settings):
        stale |= _PERMISSION_SWITCHES | _PERMISSION_OPTIONS | _PERMISSION_KEYS
    if len(settings) == 1:
        [only] = settings
        stale |= _FOLDER
        added += ["-C", only.cwd] if only.cwd != folder else []  # Codex would ask which to use.
        # A profile would overrule the model. But `-c` keeps a Codex from using the daemon, which
        # holds the conversation for another minute after its pane has closed.
        if not is_shared:
            effort = only.effort or only.reasoning_effort
            added += ["-m", only.model]
            added += ["-c", f"model_reasoning_effort={effort}"] if effort else []
    if not is_shared:
        stale.add("--no-daemon")
        added.append("--no-daemon")
    kept = [
        [word, *value]
        for word, value in _paired(options)
        if (value[0].partition("=")[0] if word in CONFIG else word) not in stale
    ]
    return (*(word for pair in kept for word in pair), *added)


def _paired(arguments: Sequence[str]) -> Iterator[tuple[str, list[str]]]:
    """Each option with its value, and each other word with none."""
    words = filter(None, arguments)
    for word in words:
        name, has_value, value = word.partition("=")
        if name in TAKES_A_VALUE:
            yield name, [value if has_value else next(words, "")]
        else:
            yield word, []


_WORD = r"[\w./:@\[\]-]{1,128}"
_CLEAR_SETTING = (
    r"(model(_provider|_reasoning_effort|_reasoning_summary|_verbosity)?|service_tier|web_search"
    r"|approval_policy|approvals_reviewer|sandbox_mode|sandbox_workspace_write\.network_access"
    rf"|features\.\w+)=(?P<quote>[\"']?){_WORD}(?P=quote)"
)


def _is_clear_if(pattern: str) -> Known:
    """An option with one value, which an archive may keep if it fits this pattern."""
    return Known(Takes.ONE, lambda values: all(re.fullmatch(pattern, each) for each in values))


class _Resumer(Resumer[Records]):
    known: ClassVar[Mapping[str, Known]] = {
        **dict.fromkeys(
            [
                BYPASS,
                "--approve-for-me",
                "--dangerously-bypass-hook-trust",
                "--strict-config",
                "--no-alt-screen",
                "--no-daemon",
                "--oss",
                "--search",
                "--cloud",
                "--worktree",
            ],
            Known(Takes.NONE),
        ),
        **dict.fromkeys(
            [
                "--model",
                "--profile",
                "--local-provider",
                "--ask-for-approval",
                "--sandbox",
                "--enable",
                "--disable",
                "--remote-auth-token-env",
            ],
            _is_clear_if(_WORD),
        ),
        **dict.fromkeys(["--cd", "--add-dir"], _is_clear_if(".+")),
        **dict.fromkeys(["--remote", "--env"], Known(Takes.ONE)),
        **dict.fromkeys(
            ["--last", "--all", "--include-non-interactive", "--help", "--version"],
            Known(Takes.NONE, is_repeated=False),
        ),
        "--config": _is_clear_if(_CLEAR_SETTING),
        "--image": Known(Takes.MANY, is_repeated=False),  # It belongs to the first prompt.
    }
    aliases: ClassVar[Mapping[str, str]] = {
        "-a": "--ask-for-approval",
        "-c": "--config",
        "-C": "--cd",
        "-h": "--help",
        "-i": "--image",
        "-m": "--model",
        "-p": "--profile",
        "-s": "--sandbox",
        "-V": "--version",
        "--yolo": BYPASS,
        "--not-so-yolo": "--approve-for-me",
    }
    # Of its own variables, these few only say how it was installed or what started it.
    steering = (
        r"CODEX_(?!MANAGED_|TUI_|CI$|THREAD_ID$|SESSION_ID$|VERSION$)\w+"
        r"|(AZURE_)?OPENAI_\w+|AWS_\w+"
    )
    clear_variables = (
        r"CODEX_(HOME|SQLITE_HOME|CA_CERTIFICATE|OSS_PORT)|AWS_(PROFILE|(DEFAULT_)?REGION)"
    )
    prunes_conversations = False
    names_conversation_at_exit = False  # It does so when a key ends it, but not on a signal.

    def options_now(self, launched: Sequence[Option], look: Look, facts: Records) -> list[Option]:
        now = self.options(facts.options or ())
        if facts.options is None or isinstance(now, Unknown):
            return list(launched)
        before = look.agent_process and self.options(look.agent_process.command.options)
        stale = [Option("--worktree"), *(before if isinstance(before, list) else ())]
        return [each for each in launched if each not in stale] + now

    def arguments(self, options: Sequence[Option], conversations: Sequence[str]) -> list[str]:
        words = ["resume"] if conversations else []
        for option in options:
            # Codex would take a value that starts with a dash for the next option.
            is_joined = any(value.startswith("-") for value in option.values)
            parts = [option.name, *option.values]
            words += ["=".join(parts)] if is_joined else parts
        return [*words, *conversations] if len(conversations) == 1 else words

    def named_at_exit(self, screen: str) -> str | None:
        named = re.findall(r"run:codexresume([0-9a-f-]{36})", flat(screen))
        return named[-1] if named else None


RESUMER = _Resumer()
