"""All that the scene takes from inside paneproof."""

from paneproof.cli import paneproof as command_line
from paneproof.dispatch.checks.prompt import OUR_ENDING
from paneproof.dispatch.foreman.config import STARTERS
from paneproof.host import schema

__all__ = ["OUR_ENDING", "STARTERS", "command_line", "valid"]


def valid(kind, document):
    """Return the document, which must fit the schema of this name."""
    assert schema.is_valid(kind, document), schema.mismatches(kind, document, kind)
    return document
