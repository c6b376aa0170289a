"""Says which command brings OpenCode back as it was."""

import re
from collections.abc import Sequence
from typing import ClassVar

from paneproof.agents.launch import Known, Option, Resumer, Takes, each_fits, table
from paneproof.agents.opencode.rest import COMPOSER, OpenCodeFacts, is_at_home
from paneproof.core.model import Look, Unknown


class _Resumer(Resumer[OpenCodeFacts]):
    known: ClassVar = {
        **table("auto mdns mini no-replay print-logs pure", Known(Takes.NONE)),
        **table(
            "agent cors hostname log-level mdns-domain model port replay-limit",
            Known(Takes.ONE, each_fits(r"(?!.*://)[\w.:/@() -]{0,200}")),
        ),
        **table("continue fork", Known(Takes.NONE, is_repeated=False)),
        **table("prompt session", Known(Takes.ONE, is_repeated=False)),
    }
    aliases: ClassVar = {
        "--dangerously-skip-permissions": "--auto",
        "--yolo": "--auto",
        "-c": "--continue",
        "-m": "--model",
        "-s": "--session",
    }
    # It offers each provider whose key it finds among its variables.
    steering = (
        r"OPENCODE_(?!PID$|CALLER$)\w+|XDG_STATE_HOME|\w+_(API_KEY|BASE_URL)"
        r"|(AWS|AZURE|CLOUDFLARE|VERTEX)_\w+|GOOGLE_(APPLICATION_CREDENTIALS|CLOUD_\w+)"
    )
    clear_variables = (
        r"OPENCODE_(CONFIG(_DIR)?|TUI_CONFIG|DB|PURE|LOG_LEVEL|(DISABLE|ENABLE|EXPERIMENTAL)\w*)"
    )
    prunes_conversations = False
    names_conversation_at_exit = True

    def options_now(
        self, launched: Sequence[Option], look: Look, facts: OpenCodeFacts
    ) -> list[Option] | Unknown:
        """Its agent and --auto decide what it may do. Only the status row has them as they are."""
        screen = COMPOSER.shown_in(look)
        if not (status := re.match(r"(.+?)( auto)? ·(.*)", screen.footer)):
            return Unknown("OpenCode's status row does not show which of its agents is chosen.")
        given = [name for each in launched if each.name == "--agent" for name in each.values]
        # The row changes the case of a name, and a name that is not found means Build.
        spelled = {name.lower(): name for name in ("build", "plan", *facts.agents, *given)}
        if not (agent := spelled.get(status[1].lower())):
            return Unknown("OpenCode was switched to an agent that has had no prompt yet.")
        model = _model_option(launched, status[3], is_at_home(screen), facts)
        if isinstance(model, Unknown):
            return model
        replaced = {"--agent", "--auto", "--model"}
        now = [*model, Option("--agent", (agent,)), *([Option("--auto")] if status[2] else [])]
        return [*(each for each in launched if each.name not in replaced), *now]

    def arguments(self, options: Sequence[Option], conversations: Sequence[str]) -> list[str]:
        """No option opens its picker. With several conversations its user must type /sessions."""
        words = [word for each in options for word in (each.name, *each.values)]
        return [*words, "--session", *conversations] if len(conversations) == 1 else words

    def named_at_exit(self, screen: str) -> str | None:
        named: list[str] = re.findall(r"opencode -s (ses_\w{26})", screen.replace("\n", ""))
        return named[-1] if named else None


RESUMER = _Resumer()


def _model_option(
    launched: Sequence[Option], row: str, is_new: bool, facts: OpenCodeFacts
) -> list[Option] | Unknown:
    """A resumed conversation gets the model of its last prompt, whatever the options say."""
    given = [each for each in launched if each.name == "--model" and is_new]
    kept = [name for each in given for name in each.values] if is_new else facts.models
    prompted_at = max([facts.started, *(each.prompted_at for each in facts.turns)])
    picked = facts.picked_model if facts.picked_at > prompted_at else None
    if not picked or picked in kept or any(_is_named_in(row, each) for each in kept):
        return given
    if is_new and _is_named_in(row, picked):
        return [Option("--model", (picked,))]
    return Unknown("OpenCode may have been switched to a model that has had no prompt yet.")


def _is_named_in(row: str, model: str) -> bool:
    """The row has the titles of the model and its provider, which mostly spell out their ids."""
    provider, name = model.partition("/")[0], model.rpartition("/")[2]
    shown, wanted = (re.sub(r"\W", "", each).lower() for each in (row, name + provider))
    return shown.startswith(wanted)
