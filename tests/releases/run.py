"""Runs every staged kind of work on releases of an agent, and prints a table with a row for each.

    python tests/releases/run.py claude 2.1.326 latest ~/bin/claude

A release is a version to install from npm, or the path of a program. The exit status is 1 if a
release at or above the agent's floor misses anything. What was missed is told on stderr.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import traceback
from contextlib import chdir
from importlib import import_module
from pathlib import Path

sys.path.insert(0, str(Path(__file__).parent.parent))

from paneproof import agents
from releases import Trial
from rig import Tmux, isolated
from rig.server import StagingTimeout
from scene import load, staged


def main():
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("kind", choices=[k for k in agents.KINDS if agents.is_provable(k)])
    parser.add_argument("releases", nargs="+", metavar="release")
    parser.add_argument("--only", metavar="STAGING", help="run only the staging of this name")
    given = parser.parse_args()
    module = import_module(f"releases.{given.kind}")
    stagings = [each for each in module.STAGINGS if given.only in (None, each.__name__)]
    if not stagings:
        parser.error(f"the stagings are {', '.join(each.__name__ for each in module.STAGINGS)}")
    kinds = [*dict.fromkeys(kind for each in stagings for kind in each.kinds), "at rest"]
    print(_row("Release", "Seen", "Missed", "Not staged", "Verdict"), _row(*["---"] * 5), sep="\n")
    has_failed = False
    for release in given.releases:
        with tempfile.TemporaryDirectory(prefix="pp-") as name:
            folder = Path(name).resolve()
            program = _installed(given.kind, module.PACKAGE, release, folder)
            title = f"{agents.get(given.kind).title} {_version(program) or release}"
            options = {given.kind: program, **module.OPTIONS}
            trials = [_tried(each, folder / each.__name__, options) for each in stagings]
        row, is_sound = judged(title, kinds, trials)
        print(row, flush=True)
        has_failed |= not is_sound
    return int(has_failed)


def _installed(kind, package, release, folder):
    if os.sep in release:
        return Path(release).absolute() if os.path.isfile(release) else sys.exit(f"No {release}.")
    quiet = ["--no-package-lock", "--no-audit", "--no-fund", "--loglevel", "error"]
    command = ["npm", "install", "--prefix", folder, *quiet, f"{package}@{release}"]
    if subprocess.run(command, stdout=sys.stderr).returncode:
        sys.exit(f"npm could not install {package}@{release}.")
    return folder / "node_modules/.bin" / kind


def _version(program):
    """That of the npm package that the program is part of, if it is part of one."""
    manifests = (folder / "package.json" for folder in program.resolve().parents)
    return next((load(each).get("version") for each in manifests if each.exists()), None)


def _tried(staging, root, options, tries=2):
    """A staging that an old release cannot follow ends early, and the others still run.

    Only one that timed out, with nothing missed until then, gets a second try.
    """
    (root / "home").mkdir(parents=True)
    with isolated(root / "home"), staged(root, Tmux, **options | staging.options) as desk:
        os.environ.update(desk.tap.environment)
        trial, is_slow = Trial(desk), False
        try:
            with chdir(desk.server.project):
                staging(trial)
        except Exception as error:
            traceback.print_exc()
            is_slow = isinstance(error, StagingTimeout) and not any(trial.found.values())
            trial.holds(staging.__name__, False, "It did not run to its end.")
    if is_slow and tries > 1:
        return _tried(staging, root.with_name(f"{root.name}2"), options, tries - 1)
    return trial


def judged(name, kinds, trials):
    """The release's row, and whether it is either below the floor or fully seen."""
    found = [item for trial in trials for item in trial.found.items()]
    for kind, miss in found:
        if miss:
            print(f"{name}, {kind}: {miss}", file=sys.stderr)
    missed = [kind for kind in kinds if any(miss for each, miss in found if each == kind)]
    unstaged = [kind for kind in kinds if kind not in dict(found)]
    seen = [kind for kind in kinds if kind not in missed + unstaged]
    reasons = sorted({reason for trial in trials for reason in trial.reasons})
    is_whole = not (unstaged or reasons or any(miss for _, miss in found))
    verdict = " ".join(reasons) or ("Supported" if is_whole else "**Not as expected**")
    cells = f"{len(seen)} of {len(kinds)}", ", ".join(missed), ", ".join(unstaged), verdict
    return _row(name, *cells), is_whole or any("too old" in reason for reason in reasons)


def _row(*cells):
    return f"| {' | '.join(cells)} |"


if __name__ == "__main__":
    sys.exit(main())
