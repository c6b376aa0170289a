"""`python benchmarks/race.py herdr|tmux [RUNS]` races a close against a rival.

On the real Herdr it is a recovery, and the baseline runs too. On tmux it is `close`, and the rival
also prompts the real Claude Code and Codex.
"""

import sys
from collections import Counter
from random import Random

from harness import BASELINE, OURS, environment, print_table, private, real_herdr, rig

from rig.marks import AGENTS
from trials import rival, tmux_rival

VERDICTS = (rival.DESTROYED, rival.GAP, rival.PRESERVED, rival.TOO_LATE)


def on_herdr(runs):
    for program in (OURS, BASELINE):
        with real_herdr(**rival.SHELL) as server:
            env = {key: environment(server)[key] for key in ("PATH", "HOME")}
            yield Counter(rival.trials(server, server.root.parent, program, runs, Random(1), env))


def on_tmux(runs):
    with private(rig.Tmux, **rival.SHELL, **AGENTS["codex"], **AGENTS["claude"]) as server:
        folder = server.root.parent
        yield Counter(tmux_rival.trials(server, folder, runs, Random(1), list(AGENTS), OURS))


def main(server, runs=1000):
    counts = list({"herdr": on_herdr, "tmux": on_tmux}[server](int(runs)))
    rows = [
        [
            act.replace("_", " "),
            *(" / ".join(str(each[act, v]) for each in counts) for v in VERDICTS),
        ]
        for act in dict.fromkeys(act for act, _ in counts[0])
    ]
    print_table(("The rival", *VERDICTS), rows)
    sys.exit(any(verdict == rival.DESTROYED for _, verdict in counts[0]))


main(*sys.argv[1:])
