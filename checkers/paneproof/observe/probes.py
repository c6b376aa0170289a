"""Reads the config, the probe gate, and the notes that `measure` keeps on probes in flight."""

import os

from paneproof.errors import PaneproofError, Refused
from paneproof.observe import documents, files
from paneproof.observe.files import Locate, as_given
from paneproof.observe.ledger import load_shared
from paneproof.proof import rules
from paneproof.proof.evidence import ABSENT, Json
from paneproof.proof.verdict import Place, Refusal
from paneproof.proof.workers import export, flaw_in_arguments

GATE, IN_FLIGHT = ".probes.json", f"{files.OUR_FOLDER}/probes"


def load_workers(path: str, locate: Locate = as_given) -> dict[str, Json]:
    """The config's worker kinds by name. A config of standing agents has none."""
    try:
        config = documents.load("config", files.require(path, files.SMALL_LIMIT, locate))
    except Refused as error:
        raise Refused(error.refusals, "config_error") from None
    entries = config["worker_kinds"] if config["schema_version"] >= 7 else []
    for index, entry in enumerate(entries):
        if flaw := flaw_in_arguments(entry.get("launch_args", [])):
            at = f"/worker_kinds/{index}/launch_args"
            refusal = Refusal(
                rules.FILE_INCONSISTENT, f"{path}: {at} {flaw}.", Place(path, pointer=at)
            )
            raise Refused([refusal], "config_error")
    return {entry["name"]: export(entry) for entry in entries}


def load_gate(state_path: str, locate: Locate = as_given) -> tuple[Json, bool]:
    """The gate at version 3, and whether the file holds an older one. Nothing is written."""
    gate = load_shared("probes", state_path + GATE, locate)
    if gate is ABSENT:
        return {"schema_version": 3, "records": []}, False
    version = gate["schema_version"]
    if version < 3:
        gate["schema_version"] = 3
        for row in gate["records"]:
            phase = "startup" if version == 1 else row["phase"]
            row |= {"schema_version": 3, "phase": phase, "startup_native": None}
    return gate, version < 3


def load_in_flight(state_path: str, gate: Json) -> list[Json]:
    """The probes that a `measure` began and did not close or put in the gate."""
    folder = state_path + IN_FLIGHT
    try:
        names = sorted(name for name in os.listdir(folder) if name.endswith(".json"))
    except FileNotFoundError:
        return []
    except OSError as error:
        raise PaneproofError("state_error", f"{folder} cannot be read: {error.strerror}.") from None
    notes = [load_shared("launch", os.path.join(folder, name)) for name in names]
    gated = {row["agent"] for row in gate["records"]}
    return [note for note in notes if note is not ABSENT and note["agent"] not in gated]
