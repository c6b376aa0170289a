"""Measurements, which the state keeps under `snapshots`, at a version that its foreman reads."""

from paneproof.core.model import Json

KEPT = 20
_NEWEST = 6
_SINCE = {"window_group": 2, "tier_billing": 3}
_DETAILS_OF_5 = ("failure_kind", "pane", "pane_id", "foreground_pids", "occupant_names")


def measurement(state: Json, at: str, agents: dict[str, Json]) -> Json:
    """One newer than the foreman knows would make the whole state unusable to it."""
    versions = (each.get("schema_version", 1) for each in state.get("snapshots", []))
    version = min(max(versions, default=4), _NEWEST)
    made = {
        "schema_version": version,
        "measured_at": at,
        "agents": {
            name: {key: value for key, value in reading.items() if _SINCE.get(key, 0) <= version}
            for name, reading in agents.items()
        },
        "failed_agents": [name for name, reading in agents.items() if "error" in reading],
    }
    newest: Json = {"measurement_context_sha256": None, "reused_agents": []}
    return made | newest if version >= 6 else made


def has_read(kind: str, state: Json) -> bool:
    """Whether an agent of this kind has ever given a reading, and so has started here before."""
    for each in state.get("snapshots", []):
        for reading in each["agents"].values() if isinstance(each.get("agents"), dict) else ():
            match reading:
                case {"kind": found, "windows": dict()} if found == kind:
                    return True
    return False


def append(state: Json, made: Json) -> None:
    """Add a measurement to the state, which keeps only the latest."""
    agents = {name: _stored(each, made["schema_version"]) for name, each in made["agents"].items()}
    state["snapshots"] = [*state.get("snapshots", []), made | {"agents": agents}][-KEPT:]


def _stored(reading: Json, version: int) -> Json:
    if "error" not in reading:
        return reading
    error = {key: reading["error"][key] for key in ("code", "message")}
    if version >= 4:
        known = _DETAILS_OF_5 if version >= 5 else ()
        error["details"] = {k: v for k, v in reading["error"]["details"].items() if k in known}
    return reading | {"error": error}
