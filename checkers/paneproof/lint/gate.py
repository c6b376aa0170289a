"""Checks each retained probe against its config. An older gate is read as it is."""

import os
from collections.abc import Iterator
from functools import cache

from paneproof.agents import PROBED_KINDS
from paneproof.core.errors import Refused
from paneproof.core.model import Json
from paneproof.dispatch.foreman.config import load_workers, not_supported
from paneproof.dispatch.usage.evidence import probe_of
from paneproof.dispatch.usage.policy import PROBE
from paneproof.host import files
from paneproof.lint.section import BLOCKED, NEEDS_A_PANE, Section
from paneproof.lint.state import LintedState
from paneproof.lint.tree import Tree


def check_pending(state: LintedState, config: str | None, tree: Tree) -> Iterator[Section]:
    """Without `config`, each probe is held to the file that it was launched from, if it is here."""

    @cache
    def workers_in(path: str) -> dict[str, Json] | Refused:
        try:
            return load_workers(path, tree.locate)
        except Refused as error:
            return error

    for index, row in enumerate(state.probes):
        if row["status"] != "pending":
            continue
        section = Section("probe", state.probe_place(index), row["agent"])
        original = os.path.join("/", row["config_path"])  # Never relative: see `Rooted`.
        if row["kind"] not in PROBED_KINDS:
            section.skip(not_supported(row["worker_kind"], row["kind"]), *PROBE.files)
        elif not config and files.presence(original, tree.locate) is not True:
            section.skip("it needs the config (--config)", *PROBE.files)
        elif isinstance(workers := workers_in(config or original), Refused):
            section.add(workers.refusals)
            section.skip(BLOCKED, *PROBE.files)
        else:
            # A copy outside --root has no path to compare.
            moved = config and os.path.isabs(config) and config != tree.canonical(original)
            path = config if config and moved else row["config_path"]
            section.add(PROBE.check_files(probe_of(row, path, workers.get(row["worker_kind"]))))
        section.skip(NEEDS_A_PANE, *PROBE.pane, *PROBE.present)
        yield section
