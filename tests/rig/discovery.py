"""Finds the real programs without running them. An agent is used only when a variable names it."""

import json
import os
import shutil
from pathlib import Path


def herdr_binary():
    return _absolute(os.environ.get("PANEPROOF_TEST_HERDR") or shutil.which("herdr"))


def tmux_binary():
    return _absolute(os.environ.get("PANEPROOF_TEST_TMUX") or shutil.which("tmux"))


def agent_binaries(kind):
    """Each program that a variable such as PANEPROOF_TEST_CODEX lists, by version, oldest first."""
    listed = os.environ.get(f"PANEPROOF_TEST_{kind.upper()}", "").split(os.pathsep)
    found = {_npm_version(Path(path)): Path(path).absolute() for path in listed if path}
    return dict(sorted(found.items(), key=lambda item: [int(n) for n in item[0].split(".")]))


def _absolute(found):
    return Path(found).absolute() if found else None


def _npm_version(program):
    for folder in program.resolve(strict=True).parents:
        if (manifest := folder / "package.json").exists():
            return json.loads(manifest.read_text())["version"].partition("-")[0]
    raise ValueError(f"{program} is not part of an npm package")
