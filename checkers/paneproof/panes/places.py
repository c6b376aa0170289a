"""Where the pins and the receipts of ordinary panes lie. They need no state file."""

import os

from paneproof.foreman.paths import root


def pins_folder() -> str:
    return os.path.abspath(os.path.join(root("state"), "paneproof", "pins"))


def closed_folder() -> str:
    return os.path.abspath(os.path.join(root("state"), "paneproof", "closed"))
