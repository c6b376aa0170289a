"""Which billing window a tier draws on, going by the evidence in the config."""

from typing import Any

from paneproof.core.model import Json

UNKNOWN = "unknown"


def billing_window(tier: Json) -> str:
    """The one window that fell during an isolated run of this very tier, if exactly one did."""
    evidence: Any = tier.get("billing_evidence")
    match evidence:
        case {
            "schema_version": 1,
            "isolated": True,
            "cli_version": str(version),
            "prompt_hash": str(prompt_hash),
            "measured_at": str(at),
            "model": model,
            "before": dict(before),
            "after": dict(after),
        } if version.strip() and prompt_hash.strip() and at.strip():
            same_tier = (model, evidence.get("effort")) == (tier["model"], tier["effort"])
            if same_tier and before.keys() == after.keys():
                falls = {name: _fall(before[name], after[name]) for name in before}
                changed = [name for name, fall in falls.items() if fall != 0]
                if len(changed) == 1 and (falls[changed[0]] or 0) > 0:
                    return str(changed[0])
    return UNKNOWN


def _fall(before: Any, after: Any) -> float | None:
    """None if the two readings cannot be compared."""
    match before, after:
        case (
            {"remaining_pct": int() | float() as old, "reset_at": reset},
            {"remaining_pct": int() | float() as new, "reset_at": same},
        ) if reset and reset == same and 0 <= old <= 100 and 0 <= new <= 100:
            return old - new
    return None
