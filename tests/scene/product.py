"""All that the scene takes from inside paneproof."""

from paneproof.agents import PROBED_KINDS
from paneproof.cli import paneproof as command_line
from paneproof.dispatch.checks.prompt import OUR_ENDING
from paneproof.dispatch.foreman.config import starter
from paneproof.host import schema

__all__ = ["OUR_ENDING", "STARTERS", "command_line", "valid"]
STARTERS = {kind: starter(kind) for kind in PROBED_KINDS}


def valid(kind, document):
    """Return the document, which must fit the schema of this name."""
    assert schema.is_valid(kind, document), schema.mismatches(kind, document, kind)
    return document
