"""How well the reader of command lines does under real prompt themes, in real shells.

    python benchmarks/prompts/run.py tuning --cache DIR --oh-my-zsh DIR --oh-my-bash DIR \\
        --powerlevel10k DIR --starship PROGRAM --fish-prompts DIR \\
        --zsh-prompts DIR --prezto DIR

Fetch the themes yourself. They are programs, and some use the network, so run this offline. It
needs tmux, bash, zsh, fish, git, and Debian's zsh-syntax-highlighting and zsh-autosuggestions.
It measures Herdr too if PANEPROOF_TEST_HERDR names it. Both servers are private.

`--part typing` tries many inputs at each prompt. `--part output` reads the prompt after ordinary
commands with coloured output, in panes of several widths.

Change the reader against `tuning` and `common` alone. `held-out` has other themes, commands and
widths, and its figure is blind only as long as nobody has looked at its screens.
"""

import argparse
import contextlib
import json
import os
import random
import sys
import tempfile
from collections import Counter, defaultdict
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from statistics import median
from time import perf_counter

from recording import Stuck, record_output, record_typing
from terminals import Herdr, Tmux
from themes import Theme, find_themes

from paneproof.core.model import Cursor
from paneproof.dispatch.checks.screen import find_second_prompt
from paneproof.screen.command_line import read_command_line
from paneproof.screen.escapes import strip
from paneproof.screen.launch_line import find_launch

_PARTS = {"typing": record_typing, "output": record_output}
_WIDTHS = {"common": (100, 64), "tuning": (100, 64), "held-out": (80, 132, 51)}


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("group", choices=["common", "tuning", "held-out"])
    parser.add_argument("--cache", type=Path, required=True, help="keeps the recorded screens")
    parser.add_argument("--part", choices=_PARTS, default="typing")
    parser.add_argument("--sample", type=int, help="take only so many set-ups of each collection")
    collections = ("oh-my-zsh", "oh-my-bash", "powerlevel10k", "starship", "prezto")
    for option in (*collections, "fish-prompts", "zsh-prompts"):
        parser.add_argument(f"--{option}", type=Path)
    parser.add_argument("--jobs", type=int, default=8, help="shells to record at once")
    parser.add_argument("--misses", action="store_true", help="list each screen that was misread")
    options = parser.parse_args()
    themes = [theme for theme in find_themes(options) if theme.group == options.group]
    themes = sample(themes, options.sample) if options.sample else themes
    widths = _WIDTHS[options.group] if options.part == "output" else (100,)
    recordings = {}
    with contextlib.ExitStack() as stack:
        running = [stack.enter_context(servers(columns)) for columns in widths]
        pool = stack.enter_context(ThreadPoolExecutor(options.jobs))
        for theme in themes:
            for name, server in random.Random(theme.label).choice(running).items():
                cache, record = options.cache / options.part / name, _PARTS[options.part]
                recordings[name, theme.label] = pool.submit(recording, cache, record, server, theme)
    print(f"{len({theme[:2] for theme in themes})} themes in {len(themes)} set-ups")
    report({key: future.result() for key, future in recordings.items()}, options.misses)


def sample(themes: list[Theme], size: int) -> list[Theme]:
    """The same ones at each run, drawn by lot so that nobody picks them."""
    families = defaultdict(list)
    for theme in sorted(themes, key=lambda each: random.Random(f"lot {each.label}").random()):
        families[theme.family].append(theme)
    return [theme for family in families.values() for theme in family[:size]]


@contextlib.contextmanager
def servers(columns: int) -> Iterator[dict[str, Tmux | Herdr]]:
    with contextlib.ExitStack() as stack:
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory(prefix="pp-")))
        start = folder / "start"
        start.write_text("#!/bin/sh\nexec sh ../start\n")
        start.chmod(0o755)
        env = {"PATH": os.environ["PATH"], "HOME": str(folder), "LANG": "C.UTF-8"}
        env |= {"USER": os.environ.get("USER", "user"), "SHELL": "/bin/sh"}
        running: dict[str, Tmux | Herdr] = {"tmux": Tmux(folder, env, start, columns)}
        stack.callback(running["tmux"].stop)
        if program := os.environ.get("PANEPROOF_TEST_HERDR"):
            running["herdr"] = Herdr(folder, env, start, columns, program)
            stack.callback(running["herdr"].stop)
        yield running


def recording(cache: Path, record: Callable, server: Tmux | Herdr, theme: Theme) -> list[dict]:
    """The theme's screens, from the cache if it has them."""
    path = cache / f"{theme.label}.json"
    if not path.exists():
        try:
            screens = record(server, theme)
        except Stuck as error:
            print(f"Left out: {theme.label} on {cache.name}, {error}.", file=sys.stderr)
            return []
        cache.mkdir(parents=True, exist_ok=True)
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
