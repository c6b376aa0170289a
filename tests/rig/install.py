"""Installs the stand-in agent under the name of a real one."""

import json
import shlex
import subprocess
import sys
from pathlib import Path
from typing import Any

from .agent.behaviour import CHOICES, Behaviour

# The agent is imported as a package of its own, so that it starts without pyte and psutil.
_BOOT = "import sys; sys.path.append(sys.argv[1]); from agent.program import main; main()"


def install_agent(bin: Path, kind: str, **behaviour: Any) -> Path:
    """Write the executable `bin/kind`, for later launches. `Behaviour` lists the keywords."""
    chosen = Behaviour(kind, **behaviour)._asdict()
    for name, allowed in CHOICES.items():
        if chosen[name] not in allowed:
            raise ValueError(f"{name} must be one of {allowed}, not {chosen[name]!r}")
    python = _codex_package(bin, chosen["version"]) if kind == "codex" else sys.executable
    command = [python, "-ISc", _BOOT, str(Path(__file__).parent), json.dumps(chosen)]
    # Replaced, not rewritten: a launch may be reading it, or it may link to a real program.
    draft = bin / f".{kind}.new"
    draft.write_text(f'#!/bin/sh\nexec {shlex.join(command)} "$0" "$@"\n', encoding="utf-8")
    draft.chmod(0o755)
    return draft.replace(bin / kind)


def _codex_package(bin: Path, version: str) -> str:
    """The interpreter in the place of Codex's program, since its package tells its release."""
    package = bin / f".codex-{version}"
    program = package / "bin/python"
    if not package.exists():
        program.parent.mkdir(parents=True)
        (package / "lib").symlink_to(Path(sys.base_prefix, "lib"))
        (package / "codex-package.json").write_text(json.dumps({"version": version}))
        # A copy that this process wrote could be held open by a fork, and then would not run.
        subprocess.run(["cp", "-L", sys.executable, program], check=True)
    return str(program)


def as_launched(name: str, argv: list[str]) -> tuple[str, list[str]]:
    """A process's name and argv, with the stand-in's interpreter taken off.

    On Linux the stand-in does that to itself. Elsewhere it cannot, so the stand-in Herdr does.
    """
    if argv[2:3] == [_BOOT]:
        kind = Path(argv[5]).name
        return kind, [kind, *argv[6:]]
    return name, argv
