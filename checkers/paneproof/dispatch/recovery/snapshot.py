"""Takes the snapshot of a pane whose Codex has just died, and sets its input mark."""

from paneproof.agents.codex.failure import Failure, read_failure
from paneproof.checks.pane import text_of
from paneproof.checks.shell import shell_is_waiting
from paneproof.core.verdict import Proof
from paneproof.executor.new_pane import NewPane, polls
from paneproof.host import terminals
from paneproof.screen.flat import idle_digest

_PROMPT_SECONDS = 5.0


def take_snapshot(pane: NewPane) -> tuple[str, int | None]:
    """The screen's text, and the mark if the terminal can carry one.

    No snapshot may replace this one, so it waits out an empty read and a slow prompt. A shell that
    asks its terminal a question reads the answer like a key, so the mark waits for that too.
    """
    before = None
    for _ in polls(_PROMPT_SECONDS):
        look = pane.look()
        failure = read_failure(text := text_of(look).rstrip())
        has_prompt = text[failure.error_end if isinstance(failure, Failure) else 0 :]
        now = (
            idle_digest(text) if has_prompt and isinstance(shell_is_waiting(look), Proof) else None
        )
        if now and now == before:
            break
        before = now
    # The mark comes before the screen is read, so that no key can fall between the two.
    mark = terminals.set_mark(look.terminal)
    marked = text_of(pane.look()).rstrip()
    return (marked, mark) if marked else (text, None)
