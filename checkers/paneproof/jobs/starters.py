"""The worker kinds that `init-config` writes. `apply` reads Codex's screen by its entry."""

from paneproof.proof.evidence import Json


def _starter(kind: str, glyph: str, marker: str, tier: Json, **more: object) -> Json:
    usage_prompt, clear_prompt = ("/status" if kind == "codex" else "/usage"), "/new"
    return {
        "name": kind,
        "kind": kind,
        "usage_prompt": usage_prompt,
        "usage_marker": marker,
        "usage_read_source": "visible",
        "clear_prompt": clear_prompt,
        "composer_glyph": glyph,
        **more,
        "tiers": {"coordination": tier, "consultation": tier},
    }


STARTERS = {
    "codex": _starter(
        "codex",
        "› ",
        "Weekly limit",
        {"model": "gpt-6-sol", "effort": "low"},
        composer_placeholders=["Ask Codex to do anything"],
    ),
    "claude": _starter(
        "claude", "❯ ", "Current week", {"model": "claude-haiku-4-5"}, clear_prompt="/clear"
    ),
    "grok": _starter(
        "grok",
        "│ ❯",
        "Weekly limit",
        {"model": "grok-4.6", "effort": "low"},
        slash_delivery="type",
        close_keys=["esc"],
        dialog_next_tab_keys=["tab"],
        idle_markers=["Shift+Tab:mode"],
        working_markers=["Esc:cancel"],
    ),
}
