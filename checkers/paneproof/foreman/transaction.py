"""The locks that a command holds while it changes a state."""

import os
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager

from paneproof.core.errors import PaneproofError
from paneproof.foreman.paths import Paths, is_in_use, root
from paneproof.host import locks


@contextmanager
def transaction(
    paths: Paths, *, begins: bool = False, dry_run: bool = False, patience: float | None = None
) -> Iterator[None]:
    """Hold the home guard and the state's lock, waiting up to `patience` seconds for the latter.

    A dry run makes no file for either. Nor does a mistyped path, unless the command `begins` a
    state where there is none.
    """
    create = begins or (is_in_use(paths.state) and not dry_run)
    with ExitStack() as held:
        if paths.uses_a_default:
            guard = os.path.join(root("state"), ".foreman-home.lock")
            has_foreman = os.path.isdir(os.path.join(root("state"), "foreman"))
            busy = PaneproofError("usage_error", f"The foreman is moving its home ({guard}).")
            held.enter_context(locks.shared(guard, busy, create=create and has_foreman))
        held.enter_context(locks.exclusive(paths.state, patience, create=create))
        yield
