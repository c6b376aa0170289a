"""`python benchmarks/race.py [RUNS]` races both programs against a rival, on the real Herdr."""

import sys
from collections import Counter
from random import Random

from harness import BASELINE, OURS, environment, print_table, real_herdr

from trials import rival

VERDICTS = (rival.DESTROYED, rival.GAP, rival.PRESERVED, rival.TOO_LATE)


def race(program, runs):
    with real_herdr(**rival.SHELL) as server:
        env = {key: environment(server)[key] for key in ("PATH", "HOME")}
        return Counter(rival.trials(server, server.root.parent, program, runs, Random(1), env))


def main():
    runs = int(sys.argv[1]) if sys.argv[1:] else 1000
    ours, baseline = race(OURS, runs), race(BASELINE, runs)
    rows = [
        [act.replace("_", " "), *(f"{ours[act, v]} / {baseline[act, v]}" for v in VERDICTS)]
        for act in (each.__name__ for each in rival.ACTS)
    ]
    print_table(("The rival (paneproof / baseline)", *VERDICTS), rows)
    sys.exit(any(verdict == rival.DESTROYED for _, verdict in ours))


main()
