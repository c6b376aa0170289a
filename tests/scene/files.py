"""Reads, writes and edits the JSON files of a scene."""

import hashlib
import json
from contextlib import contextmanager
from pathlib import Path

DATA = Path(__file__).parents[1] / "data"
SIDECARS = {"state": "", "supervision": ".supervision.json", "bootstrap": ".bootstrap.json"}


def load(path):
    return json.loads(path.read_text())


def save(path, document):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(document, indent=2) + "\n")


@contextmanager
def editing(path):
    """Yields a file's JSON document, and writes it back."""
    document = load(path)
    yield document
    save(path, document)


def sha256(content):
    return hashlib.sha256(content).hexdigest()
