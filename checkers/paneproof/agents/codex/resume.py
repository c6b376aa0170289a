"""Codex's options and variables, and the command that brings a conversation back."""

import re
from collections.abc import Mapping, Sequence
from typing import ClassVar

from paneproof import agents
from paneproof.agents.codex.facts import CodexFacts, Holder
from paneproof.agents.launch import Known, Option, Resumer, Takes, each_fits, table
from paneproof.core.model import Look
from paneproof.screen.flat import flat

BYPASS = "--dangerously-bypass-approvals-and-sandbox"
# Each of these sets has names of options, and keys that `--config` can set.
_TIER = {"--model", "model", "model_reasoning_effort"}
_PERMISSIONS = {BYPASS, "--approve-for-me", "--ask-for-approval", "--sandbox", "approval_policy"}
_PERMISSIONS |= {"approvals_reviewer", "sandbox_mode", "sandbox_workspace_write.network_access"}
_CLEAR_KEYS = {*_TIER, *_PERMISSIONS, "model_provider", "model_reasoning_summary"}
_CLEAR_KEYS |= {"model_verbosity", "service_tier", "web_search"}
_WORD = r"[\w./:@\[\]-]{1,128}"


def _is_clear_setting(values: Sequence[str]) -> bool:
    """Whether this value of `--config` gives a known key a plain word."""
    key, _, value = "".join(values).partition("=")
    is_known = key in _CLEAR_KEYS or re.fullmatch(r"features\.\w+", key)
    return bool(is_known and re.fullmatch(rf"""(["']?){_WORD}\1""", value))


class _Resumer(Resumer[CodexFacts]):
    known: ClassVar[Mapping[str, Known]] = {
        **table(
            "dangerously-bypass-approvals-and-sandbox dangerously-bypass-hook-trust approve-for-me"
            " no-alt-screen no-daemon strict-config oss search cloud worktree",
            Known(Takes.NONE),
        ),
        **table(
            "model profile local-provider sandbox ask-for-approval enable disable",
            Known(Takes.ONE, each_fits(_WORD)),
        ),
        **table("cd add-dir", Known(Takes.ONE, each_fits(".+"))),
        **table("remote remote-auth-token-env env", Known(Takes.ONE)),
        **table(
            "last all include-non-interactive help version", Known(Takes.NONE, is_repeated=False)
        ),
        "--config": Known(Takes.ONE, _is_clear_setting),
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
    # A few of its own variables only say how it was installed, drawn or started.
    steering = (
        r"CODEX_(?!MANAGED_|TUI_|CI$|THREAD_ID$|SESSION_ID$|VERSION$)\w+"
        r"|(AZURE_)?OPENAI_\w+|AWS_\w+"
    )
    clear_variables = r"CODEX_(HOME|SQLITE_HOME|CA_CERTIFICATE|OSS_PORT)"
    prunes_conversations = False
    names_conversation_at_exit = False  # It does so when a key ends it, but not on a signal.
    folder_option = "--cd"

    def label(self, option: Option) -> str:
        # The rest of a longer key is the user's own text, such as the name of a header.
        key = re.match(r"[a-z_]{1,40}(\.[\w-]{1,40})?(?= *[.=])", "".join(option.values))
        return f"--config {key[0]}" if key and option.name == "--config" else option.name

    def options_now(
        self, launched: Sequence[Option], look: Look, facts: CodexFacts
    ) -> list[Option]:
        """A resume brings back the model, the effort, the mode and any permissions that have a
        name, unless an option overrules them. A sandbox that an option chose needs that option.
        """
        conversations = agents.prover("codex").summary(look, facts).conversations
        logs = (facts.details[each.id].log for each in conversations if each.path)
        settings = [log.settings for log in logs if log and log.settings]
        is_alone = facts.holder is Holder.ITSELF
        stale, added = {"--no-daemon"} if is_alone else set(), []
        if settings:
            stale |= {*_TIER, "--worktree"}
        if any(each.has_named_permissions for each in settings):
            stale |= _PERMISSIONS
        if len(settings) == 1:
            [only] = settings
            stale.add("--cd")
            if not (look.agent_process and look.agent_process.cwd == only.folder):
                added.append(Option("--cd", (only.folder,)))  # Else Codex would ask which to use.
            # A profile would overrule the model. But `--config` keeps a Codex from the daemon.
            if is_alone:
                added.append(Option("--model", (only.model,)))
            if is_alone and only.effort:
                added.append(Option("--config", (f"model_reasoning_effort={only.effort}",)))
        kept = [each for each in launched if _subject(each) not in stale]
        return [*kept, *added, *([Option("--no-daemon")] if is_alone else [])]

    def arguments(self, options: Sequence[Option], conversations: Sequence[str]) -> list[str]:
        words = ["resume"] if conversations else []
        for option in options:
            # Codex would take a value that starts with a dash for the next option.
            is_joined = any(value.startswith("-") for value in option.values)
            parts = [option.name, *option.values]
            words += ["=".join(parts)] if is_joined else parts
        return [*words, *conversations] if len(conversations) == 1 else words

    def named_at_exit(self, screen: str) -> str | None:
        named = re.findall(r"run:?codexresume([0-9a-f-]{36})", flat(screen))
        return named[-1] if named else None


def _subject(option: Option) -> str:
    """What an option sets: its own name, or the key of a `--config`."""
    key = "".join(option.values).partition("=")[0].strip()
    return key if option.name == "--config" else option.name


RESUMER = _Resumer()
TAKES_A_VALUE = {
    name
    for name in (*RESUMER.known, *RESUMER.aliases)
    if RESUMER.known[RESUMER.aliases.get(name, name)].takes is not Takes.NONE
}
