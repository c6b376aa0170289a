"""The worker kinds that `init-config` writes."""

from paneproof import agents
from paneproof.core.model import Json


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


STARTERS = {kind: starter(kind) for kind in agents.PROBED_KINDS}
