"""Puts a dispatch's own id and commands into the help of lint's findings."""

import os
import shlex
from contextlib import suppress

from paneproof.core.errors import PaneproofError, Refused
from paneproof.lint.section import Section
from paneproof.lint.state import LintedState

_BLANK = "DISPATCH"


def tailor(section: Section, name: str | None, state: LintedState | None) -> None:
    """With no state that has the dispatch, only its id is known, and not whose it is."""
    if not (name and any(_BLANK in each.rule.help for each in section.refused)):
        return
    error = Refused(section.refused)
    if state and name in state.content.dispatches:
        from paneproof.dispatch.context import (
            Context,  # A run with no findings loads no client of Herdr's.
        )
        from paneproof.dispatch.recovery import next_steps

        with suppress(PaneproofError):  # No command would take such a path.
            context = Context(state=state.path, config=os.devnull)
            next_steps.tailor(error, context, name, is_ours=state.is_ours)
    elif not name.startswith("-"):
        error.rewrite_help(lambda help: help.replace(_BLANK, shlex.quote(name)))
    section.refused = error.refusals
