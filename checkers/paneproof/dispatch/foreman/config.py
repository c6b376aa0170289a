"""The config's worker kinds: their defaults, their digests, and the arguments that launch them."""

from typing import NamedTuple

from paneproof import agents
from paneproof.agents.composer import Markers
from paneproof.core import rules
from paneproof.core.errors import Refused
from paneproof.core.model import Json
from paneproof.core.text import quoted
from paneproof.core.verdict import Place, Refusal
from paneproof.dispatch.foreman import consistency
from paneproof.host import documents, files
from paneproof.host.files import Locate, as_given

_DEFAULTS: Json = {
    "close_keys": [],
    "idle_markers": [],
    "working_markers": [],
    "dialog_next_tab_keys": [],
    "recover_keys": [],
    "composer_placeholders": [],
    "slash_delivery": "paste",
    "composer_glyph": "",
    "composer_ignore_dim": True,
    "slash_enter_count": 1,
    "window_group": "",
}
_REQUIRED = ("name", "kind", "usage_prompt", "usage_marker", "usage_read_source", "clear_prompt")
_PERMISSION_MODES = ("default", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "plan")
_VALUES = {
    "--permission-mode": _PERMISSION_MODES,
    "--ask-for-approval": ("on-request", "never"),
    "--sandbox": ("read-only", "workspace-write", "danger-full-access"),
}
_ALIASES = {"-a": "--ask-for-approval", "-s": "--sandbox"}
_DISPLAY_SWITCHES = ("--no-alt-screen", "--no-subagents")


class Config(NamedTuple):
    """A config's worker kinds by name. A config of standing agents has none."""

    workers: dict[str, Json]
    unsupported: dict[str, str]  # the agent of each that we cannot launch


def load_workers(path: str, locate: Locate = as_given) -> dict[str, Json]:
    """The worker kinds that we can launch, by name."""
    return load_config(path, locate).workers


def load_config(path: str, locate: Locate = as_given) -> Config:
    """Raises `Refused`, with the code `config_error`, for a config that cannot be used."""
    try:
        document = documents.parse(files.require(path, files.SMALL_LIMIT, locate))
        config = consistency.validated("config", document, path)
    except Refused as error:
        raise Refused(error.refusals, "config_error") from None
    entries = config["worker_kinds"] if config["schema_version"] >= 7 else []
    found = Config({}, {})
    for index, entry in enumerate(entries):
        if entry["kind"] not in agents.PROBED_KINDS:
            found.unsupported[entry["name"]] = entry["kind"]
        elif flaw := flaw_in_arguments(entry.get("launch_args", [])):
            place = Place(path, pointer=f"/worker_kinds/{index}/launch_args")
            refusal = Refusal(rules.FILE_INCONSISTENT, f"{path}: {place.pointer} {flaw}.", place)
            raise Refused([refusal], "config_error")
        else:
            found.workers[entry["name"]] = export(entry)
    return found


def not_supported(name: str, kind: str) -> str:
    """Says, with no full stop, that this worker kind or probe is of an agent that we lack."""
    return f"{quoted(name)} runs {quoted(kind)}, which paneproof does not support"


def export(entry: Json) -> Json:
    """The entry with its defaults filled in. Its `digest` is the foreman's `config_sha256`."""
    worker = {key: entry[key] for key in _REQUIRED}
    worker |= {key: entry.get(key, default) for key, default in _DEFAULTS.items()}
    worker["slash_enter_count"] = int(worker["slash_enter_count"])  # JSON Schema lets 2.0 in.
    worker["tiers"] = {
        name: {"model": row["model"], "effort": None}
        | row
        | {"multiplier": float(row.get("multiplier", 1))}
        for name, row in entry["tiers"].items()
    }
    optional = {
        "launch_args": entry.get("launch_args"),
        "capabilities": sorted(entry.get("capabilities", [])),
        "tier_routing": entry.get("tier_routing"),
    }
    given = {key: value for key, value in optional.items() if value}
    return worker | given | {"assignment_scoped": True}


def flaw_in_arguments(arguments: list[str]) -> str | None:
    """The schema lists the words. Out of order, an agent would take one of them for a prompt."""
    words, seen = iter(arguments), set()
    for word in words:
        flag = _ALIASES.get(word, word)
        if not flag.startswith("-"):
            return f"has {word} with no option before it"
        if flag in seen:
            return f"has {flag} twice"
        if flag in _VALUES and next(words, None) not in _VALUES[flag]:
            return f"needs {' or '.join(_VALUES[flag])} after {word}"
        seen.add(flag)
    return None


def markers_of(worker: Json) -> Markers:
    """How this worker kind's screen is read."""
    return Markers(
        glyph=worker["composer_glyph"],
        usage_command=worker["usage_prompt"],
        placeholders=tuple(worker["composer_placeholders"]),
        ignore_dim=worker["composer_ignore_dim"],
        idle=tuple(worker["idle_markers"]),
        working=tuple(worker["working_markers"]),
    )


def tier_arguments(kind: str, tier: Json) -> list[str]:
    return agents.usage(kind).tier_arguments(tier["model"], tier.get("effort"))


def foremans_arguments(worker: Json, tier: Json) -> list[str]:
    """The foreman always bypasses permissions, whatever the config says."""
    kept = [each for each in worker.get("launch_args", []) if each in _DISPLAY_SWITCHES]
    return [agents.usage(worker["kind"]).bypass_flag, *kept, *tier_arguments(worker["kind"], tier)]


def is_foremans_launch(row: Json) -> bool:
    """Whether the foreman would know this probe's process by its arguments."""
    arguments: list[str] = row.get("process", {}).get("argv", [])[1:]
    kept = [each for each in arguments if each in _DISPLAY_SWITCHES]
    return arguments == foremans_arguments({"kind": row["kind"], "launch_args": kept}, row["tier"])


def our_arguments(worker: Json, tier: Json) -> list[str]:
    """Only what the config names. In the foreman's order if that is the same set of flags."""
    ours = [*worker.get("launch_args", []), *tier_arguments(worker["kind"], tier)]
    theirs = foremans_arguments(worker, tier)
    return theirs if sorted(ours) == sorted(theirs) else ours


def starter(kind: str) -> Json:
    """A worker kind that probes this kind of agent with a cheap model."""
    agent = agents.usage(kind)
    markers, own = agent.composer.markers, dict(agent.starter)
    tier = own.pop("tier")
    lists = {
        "composer_placeholders": markers.placeholders,
        "idle_markers": markers.idle,
        "working_markers": markers.working,
    }
    return {
        "name": kind,
        "kind": kind,
        "usage_prompt": markers.usage_command,
        "usage_read_source": "visible",
        "composer_glyph": markers.glyph,
        **own,
        **{key: list(texts) for key, texts in lists.items() if texts},
        "tiers": {"coordination": tier, "consultation": tier},
    }
