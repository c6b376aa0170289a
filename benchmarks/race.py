"""`python benchmarks/race.py herdr|tmux|sleep-herdr|sleep-tmux [RUNS]` races us against a rival.

On the real Herdr it is a recovery, and the baseline runs too. On tmux it is `close`, and the rival
also prompts the real Claude Code and Codex. A sleep is of the stand-in agent, under bash.
"""

import sys
from collections import Counter
from random import Random

from harness import BASELINE, OURS, environment, print_table, private, real_herdr, rig

from rig.marks import AGENTS
from trials import rival, sleep_rival, tmux_rival

FAULTS = (rival.DESTROYED, rival.KEPT)
OF_A_CLOSE = (*FAULTS, rival.GAP, rival.PRESERVED, rival.TOO_LATE)
OF_A_SLEEP = (*FAULTS, *sleep_rival.IN_THE_GAP, rival.PRESERVED, sleep_rival.SLEPT)


def on_herdr(runs):
    for program in (OURS, BASELINE):
        with real_herdr(**rival.SHELL) as server:
            env = {key: environment(server)[key] for key in ("PATH", "HOME")}
            yield Counter(rival.trials(server, server.root.parent, program, runs, Random(1), env))


def on_tmux(runs):
    with private(rig.Tmux, **rival.SHELL, **AGENTS["codex"], **AGENTS["claude"]) as server:
        folder = server.root.parent
        yield Counter(tmux_rival.trials(server, folder, runs, Random(1), ["codex", "claude"], OURS))


def of_a_sleep(started, runs):
    with started as server:
        yield Counter(sleep_rival.trials(server, server.root.parent, runs, Random(1), OURS))


TRIALS = {
    "herdr": on_herdr,
    "tmux": on_tmux,
    "sleep-herdr": lambda runs: of_a_sleep(real_herdr(), runs),
    "sleep-tmux": lambda runs: of_a_sleep(private(rig.Tmux), runs),
}


def main(trial, runs=1000):
    counts = list(TRIALS[trial](int(runs)))
    verdicts = OF_A_SLEEP if trial.startswith("sleep") else OF_A_CLOSE
    rows = [
        [
            act.replace("_", " "),
            *(" / ".join(str(each[act, v]) for each in counts) for v in verdicts),
        ]
        for act in dict.fromkeys(act for act, _ in counts[0])
    ]
    print_table(("The rival", *verdicts), rows)
    sys.exit(any(verdict in FAULTS for _, verdict in counts[0]))


main(*sys.argv[1:])
