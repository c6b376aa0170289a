"""How well the reader of command lines does under real prompt themes, in real shells.

    python benchmarks/prompts/run.py tuning --cache DIR --oh-my-zsh DIR --oh-my-bash DIR \\
        --powerlevel10k DIR --starship PROGRAM --fish-prompts DIR

Fetch the themes yourself. They are programs, and some use the network, so run this offline. It
needs tmux, bash, zsh, fish, git, and Debian's zsh-syntax-highlighting and zsh-autosuggestions.
It measures Herdr too if PANEPROOF_TEST_HERDR names it. Both servers are private.

Change the reader against `tuning` and `common` alone. `held-out` is the other half of the themes,
and its figure is blind only as long as nobody has looked at its screens.
"""

import argparse
import contextlib
import json
import os
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter

from recording import Stuck, record
from terminals import Herdr, Tmux
from themes import Theme, find_themes

from paneproof.screen.command_line import Cursor, read_command_line
from paneproof.screen.escapes import strip
from paneproof.screen.launch_line import find_launch, find_second_prompt


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("group", choices=["common", "tuning", "held-out"])
    parser.add_argument("--cache", type=Path, required=True, help="keeps the recorded screens")
    for option in ("oh-my-zsh", "oh-my-bash", "powerlevel10k", "starship", "fish-prompts"):
        parser.add_argument(f"--{option}", type=Path)
    parser.add_argument("--jobs", type=int, default=8, help="shells to record at once")
    parser.add_argument("--misses", action="store_true", help="list each screen that was misread")
    options = parser.parse_args()
    themes = [theme for theme in find_themes(options) if theme.group == options.group]
    options.cache.mkdir(parents=True, exist_ok=True)
    with servers() as running, ThreadPoolExecutor(options.jobs) as pool:
        recordings = {
            (name, theme.label): pool.submit(recording, options.cache / name, server, theme)
            for theme in themes
            for name, server in running.items()
        }
    print(f"{len({theme[:2] for theme in themes})} themes in {len(themes)} set-ups")
    report({key: future.result() for key, future in recordings.items()}, options.misses)


@contextlib.contextmanager
def servers() -> Iterator[dict[str, Tmux | Herdr]]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pp-")))
        start = folder / "start"
        start.write_text("#!/bin/sh\nexec sh ../start\n")
        start.chmod(0o755)
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        env |= {"USER": os.environ.get("USER", "user"), "SHELL": "/bin/sh"}
        running: dict[str, Tmux | Herdr] = {"tmux": Tmux(folder, env, start)}
        stack.callback(running["tmux"].stop)
        if program := os.environ.get("PANEPROOF_TEST_HERDR"):
            running["herdr"] = Herdr(folder, env, start, program)
            stack.callback(running["herdr"].stop)
        yield running


def recording(cache: Path, server: Tmux | Herdr, theme: Theme) -> list[dict]:
    """The theme's screens, from the cache if it has them."""
    path = cache / f"{theme.label}.json"
    if not path.exists():
        try:
            screens = record(server, theme)
        except Stuck as error:
            print(f"Left out: {theme.label} on {cache.name}, {error}.", file=sys.stderr)
            return []
        cache.mkdir(exist_ok=True)
        path.write_text(json.dumps(screens))
    return json.loads(path.read_text())


def answers(server: str, seen: dict) -> Iterator[tuple[str, str]]:
    """Each caller that would get this screen, with the answer that it gets."""
    if "saved" not in seen:
        cursor = seen["cursor"] and Cursor(*seen["cursor"])
        yield f"any pane, {server}", read_command_line(seen["screen"], cursor).value
        return
    yield "failed agent, saved", after_failure(seen["saved"])
    if server == "herdr":
        yield "failed agent, live", after_failure(seen["screen"])


def after_failure(screen: str) -> str:
    before, _, after = strip(screen).partition("Unsent draft:")
    launch = find_launch(before, "codex")
    if find_second_prompt(launch, after.partition("Error:")[2], 1) is not None:
        return "used"
    return read_command_line(screen, launch=launch).value


def report(recordings: dict[tuple[str, str], list[dict]], misses: bool) -> None:
    counts: dict[tuple[str, str], Counter[str]] = defaultdict(Counter)
    seconds = []
    for (server, label), screens in recordings.items():
        for seen in screens:
            start = perf_counter()
            found = list(answers(server, seen))
            if "saved" not in seen:
                seconds.append(perf_counter() - start)
            for caller, answer in found:
                counts[caller, seen["truth"]][answer] += 1
                if misses and (answer == "empty") != (seen["truth"] == "empty"):
                    print(f"{caller}: {label}: {seen['state']}: read as {answer}")
    columns = ("empty", "typed", "unclear", "used")
    print(f"{'caller':22}{'truth':9}{'screens':>8}", *(f"{name:>15}" for name in columns))
    for (caller, truth), count in sorted(counts.items()):
        cells = (f"{count[name]:7}{count[name] / count.total():8.1%}" for name in columns)
        print(f"{caller:22}{truth:9}{count.total():8}", *cells)
    if seconds:
        print(f"The median reading of a pane took {median(seconds) * 1000:.2f} ms.")


if __name__ == "__main__":
    main()
