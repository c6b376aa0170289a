"""Finds the real programs without running them. An agent is used only when a variable names it."""

import json
import os
import shutil
from pathlib import Path


def herdr_binary():
    found = os.environ.get("PANEPROOF_TEST_HERDR") or shutil.which("herdr")
    return Path(found).absolute() if found else None


def codex_binaries():
    """Each Codex that PANEPROOF_TEST_CODEX lists, by version."""
    listed = os.environ.get("PANEPROOF_TEST_CODEX", "").split(os.pathsep)
    return {_npm_version(Path(path)): Path(path).absolute() for path in listed if path}


def claude_binary():
    found = os.environ.get("PANEPROOF_TEST_CLAUDE")
    return Path(found).absolute() if found else None


def _npm_version(program):
    for folder in program.resolve(strict=True).parents:
        if (manifest := folder / "package.json").exists():
            return json.loads(manifest.read_text())["version"].partition("-")[0]
    raise ValueError(f"{program} is not part of an npm package")
