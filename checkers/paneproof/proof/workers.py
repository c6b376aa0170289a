"""A worker kind of the config: its defaults, its digest, and the arguments that launch it."""

from posixpath import basename

from paneproof.proof.evidence import Json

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
_BYPASS = {
    "claude": "--dangerously-skip-permissions",
    "codex": "--dangerously-bypass-approvals-and-sandbox",
    "grok": "--always-approve",
}
_PERMISSION_MODES = ("default", "acceptEdits", "auto", "dontAsk", "bypassPermissions", "plan")
_VALUES = {
    "--permission-mode": _PERMISSION_MODES,
    "--ask-for-approval": ("on-request", "never"),
    "--sandbox": ("read-only", "workspace-write", "danger-full-access"),
}
_ALIASES = {"-a": "--ask-for-approval", "-s": "--sandbox"}
_EFFORT_FLAG = {"claude": "--effort", "grok": "--reasoning-effort"}
_DISPLAY_SWITCHES = ("--no-alt-screen", "--no-subagents")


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
    return (
        worker
        | {key: value for key, value in optional.items() if value}
        | {"assignment_scoped": True}
    )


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


def tier_arguments(kind: str, tier: Json) -> list[str]:
    model, effort = tier["model"], tier.get("effort")
    if kind == "codex":
        return ["-m", model, *(["-c", f"model_reasoning_effort={effort}"] if effort else [])]
    return ["--model", model, *([_EFFORT_FLAG[kind], effort] if effort else [])]


def foremans_arguments(worker: Json, tier: Json) -> list[str]:
    """The foreman always bypasses permissions, whatever the config says."""
    kept = [each for each in worker.get("launch_args", []) if each in _DISPLAY_SWITCHES]
    return [_BYPASS[worker["kind"]], *kept, *tier_arguments(worker["kind"], tier)]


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


def agent_process(foreground: list[Json], kind: str) -> Json | None:
    """The one foreground process that is the agent itself, and not a launcher beside it."""
    found = [
        each
        for each in foreground
        if kind in (each.get("name"), basename((each.get("argv") or [""])[0]))
    ]
    runs_itself = len(found) == 1 and basename((found[0].get("argv") or [""])[0]) == kind
    return found[0] if runs_itself else None
