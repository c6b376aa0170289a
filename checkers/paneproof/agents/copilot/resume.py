"""Says which command brings Copilot back as it was."""

import re
from collections.abc import Sequence
from typing import ClassVar

from paneproof.agents.copilot.rest import COMPOSER, CopilotFacts
from paneproof.agents.launch import Known, Option, Resumer, Takes, each_fits, table
from paneproof.core.model import Look, Unknown

_SWITCHES = """
    acp allow-all allow-all-mcp-server-instructions allow-all-paths allow-all-tools allow-all-urls
    assisted-approval autopilot banner disable-builtin-mcps disable-client-telemetry
    disallow-temp-dir enable-all-github-mcp-tools enable-memory experimental headless no-ask-user
    no-auto-update no-bash-env no-color no-custom-instructions no-eager-powershell-resolution
    no-experimental no-mouse no-remote no-remote-export plain-diff plan remote-export
    screen-reader server silent
"""
_WITH_A_WORD = """
    add-github-mcp-tool add-github-mcp-toolset agent auto-tier context disable-mcp-server
    dynamic-retrieval enable-mcp-server log-level max-ai-credits max-autopilot-continues mode model
    output-format reasoning-effort stream
"""
_WITH_A_PATH = """
    add-dir additional-mcp-config extension-sdk-path log-dir plugin-dir usage-output-file
"""
_WITH_TOOLS = "allow-tool available-tools deny-tool excluded-tools secret-env-vars"
# A rule such as shell(git:*) is a command's start. With = or a quote it may hold a credential.
_TOOLS = each_fits(r"(?!.*://)[\w*,.:/~() -]*")
_PARTS_OF_ALLOW_ALL = {"--allow-all-tools", "--allow-all-paths", "--allow-all-urls"}
_GRANTS = {*_PARTS_OF_ALLOW_ALL, "--allow-tool", "--allow-url"}
_MODES = {"--mode", "--plan", "--autopilot"}
_KEPT_BY_A_CONVERSATION = {"--agent", "--model", "--reasoning-effort", "--context", "--auto-tier"}


class _Resumer(Resumer[CopilotFacts]):
    known: ClassVar = {
        **table(_SWITCHES, Known(Takes.NONE)),
        **table(_WITH_A_WORD, Known(Takes.ONE, each_fits(r"[\w.:/@=,-]{0,200}"))),
        **table(_WITH_A_PATH, Known(Takes.ONE, each_fits(r"(?!.*://)[^{}\"\n]{1,1024}"))),
        **table(_WITH_TOOLS, Known(Takes.MANY, _TOOLS)),
        **table("allow-url deny-url", Known(Takes.MANY, each_fits(r"(https?://)?[\w*.,-]*/?"))),
        **table("bash-env mouse", Known(Takes.OPTIONAL, each_fits("on|off"))),
        **table("environment-host mcp-github-auth", Known(Takes.ONE)),
        # These choose the conversation or the folder, give a prompt, or turn remote control on.
        **table("continue fleet remote", Known(Takes.NONE, is_repeated=False)),
        **table("interactive name prompt session-id", Known(Takes.ONE, is_repeated=False)),
        **table("connect resume worktree", Known(Takes.OPTIONAL, is_repeated=False)),
        "-C": Known(Takes.ONE, is_repeated=False),
    }
    aliases: ClassVar = {
        "--effort": "--reasoning-effort",
        "--yolo": "--allow-all",
        "-i": "--interactive",
        "-n": "--name",
        "-p": "--prompt",
        "-r": "--resume",
        "-s": "--silent",
        "-w": "--worktree",
    }
    steering = r"COPILOT_(?!EDITOR$|MULTIPLEXER$)\w+|GH_(TOKEN|HOST|CONFIG_DIR)|GITHUB_TOKEN"
    clear_variables = (
        r"COPILOT_(HOME|MODEL|OFFLINE|AUTO_UPDATE|ALLOW_ALL|GH_HOST|CUSTOM_INSTRUCTIONS_DIRS"
        r"|PROVIDER_(TYPE|MODEL_ID|WIRE_\w+|MAX_\w+))|GH_(HOST|CONFIG_DIR)"
    )
    prunes_conversations = names_conversation_at_exit = False

    def options_now(
        self, launched: Sequence[Option], look: Look, facts: CopilotFacts
    ) -> list[Option] | Unknown:
        """A saved conversation keeps what was chosen in it, but an option would override that."""
        screen, session = COMPOSER.shown_in(look), facts.shown
        names, footer = {each.name for each in launched}, screen.footer
        if session.allows_all and "Manual Approval" in footer:
            return Unknown("Copilot's conversation would turn Allow All back on.")
        # A reset takes back what the launch granted, and is not among the conversation's events.
        was_reset = facts.history_has_a_reset or re.search(r"have\s+been\s+reset", screen.text)
        if (was_reset and names & _GRANTS) or (
            facts.variable_allows_all and (was_reset or session.allows_all is False)
        ):
            return Unknown("Copilot may have given up rights that its launch would grant again.")
        allows_all = session.allows_all or "Allow All" in footer
        dropped = {"--allow-all", *_MODES, *(_KEPT_BY_A_CONVERSATION if session.path else ())}
        if not allows_all and names >= _PARTS_OF_ALLOW_ALL:
            dropped |= _PARTS_OF_ALLOW_ALL
        if "Assisted" not in footer:
            dropped.add("--assisted-approval")
        now = [Option("--allow-all")] if allows_all else []
        if not session.path:
            if re.search("Model changed|Selected custom agent", screen.text):
                return Unknown(
                    "Copilot was switched to a model or an agent that has had no prompt."
                )
            if not (mode := re.search(r"\b(Interactive|Plan|Autopilot) ·", footer)):
                return Unknown("Copilot's footer does not show its mode.")
            now.append(Option("--mode", (mode[1].lower(),)))
        return [*(each for each in launched if each.name not in dropped), *now]

    def arguments(self, options: Sequence[Option], conversations: Sequence[str]) -> list[str]:
        """Each value is joined to its option, since it may start with a dash."""
        words = [f"--resume={conversations[0]}" if len(conversations) == 1 else "--resume"]
        given = [[f"{o.name}={value}" for value in o.values] or [o.name] for o in options]
        return [word for each in given for word in each] + words * bool(conversations)


RESUMER = _Resumer()
