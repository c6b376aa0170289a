"""Finds the signs of work on an agent's screen, above and below its composer."""

import re
from typing import NamedTuple

from paneproof.agents.composer import AgentScreen, Markers
from paneproof.agents.probed import Probed
from paneproof.screen.styles import FRAME

# A shell command, a review and a goal are not echoed after the composer's glyph.
_UNECHOED = re.compile(r"• You ran |! |>> |• Goal ")
_GOAL = re.compile(r"(?:  |· )((?:Goal [a-z]|Pursuing goal).*)")
_REPLY = re.compile(r"(?:[•■⏺●∷]|<<) (?!Model changed to )")
_CHROME_ROWS = 10  # A composer and its footer take no more than this.


class Transcript(NamedTuple):
    prompts: list[str]  # whatever the agent was asked to do
    whole: bool  # its start is in view
    has_reply: bool  # or a notice, which the agent marks in the same way


def read_transcript(
    screen: AgentScreen, agent: Probed, markers: Markers, height: int
) -> Transcript:
    text, kind = "\n".join(screen.above), agent.kind
    banner = re.search(agent.composer.banner, text) if agent.composer.banner else None
    # The shell's prompt may use the agent's glyph. Below the banner, no row is the shell's.
    head = text[: banner.start() if banner else None]
    launch = re.search(rf"\b{kind} (.{{0,200}} )?(-m|--model) .*", head)
    launched = launch if banner or not agent.composer.banner else None
    rows = text[launched.end() if launched else 0 :].split("\n")
    mark = markers.glyph.strip(FRAME + " ")
    bare = [row.strip().strip(FRAME).strip() for row in rows]
    prompts = [row.removeprefix(mark).strip() for row in bare if row.startswith(mark)]
    prompts += [row.strip() for row in rows if _UNECHOED.match(row)]
    prompts += _GOAL.findall(screen.footer)
    # A transcript that has scrolled reaches down to the composer.
    length = len(text.rstrip(" \n─╭╮").splitlines())
    roomy = length <= max(0, min(height / 2, height - _CHROME_ROWS))
    return Transcript(prompts, bool(banner or launched or roomy), any(map(_REPLY.match, rows)))
