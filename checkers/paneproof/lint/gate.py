"""Checks each retained probe against its config. An older gate is read as it is."""

import os
from collections.abc import Iterator
from functools import cache

from paneproof.errors import Refused
from paneproof.lint.section import BLOCKED, NEEDS_A_PANE, Section
from paneproof.lint.state import State
from paneproof.lint.tree import Tree
from paneproof.observe import files
from paneproof.observe.probes import load_workers
from paneproof.proof.evidence import ABSENT, Json, Probe
from paneproof.proof.policy import PROBE


def check_pending(state: State, config: str | None, tree: Tree) -> Iterator[Section]:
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
        if not config and files.presence(original, tree.locate) != original:
            section.skip("it needs the config (--config)", *PROBE.files)
        elif isinstance(workers := workers_in(config or original), Refused):
            section.add(workers.refusals)
            section.skip(BLOCKED, *PROBE.files)
        else:
            # A copy outside --root has no path to compare.
            moved = config and os.path.isabs(config) and config != tree.canonical(original)
            path = config if config and moved else row["config_path"]
            worker = workers.get(row["worker_kind"], ABSENT)
            section.add(PROBE.check_files(Probe(row, path, worker, watched=False)))
        section.skip(NEEDS_A_PANE, *PROBE.pane, *PROBE.present)
        yield section
