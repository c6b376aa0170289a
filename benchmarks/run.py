"""`python benchmarks/run.py [NAME]...` prints the tables of docs/performance.md."""

import subprocess
import sys
from importlib import import_module

from harness import print_table

if len(sys.argv) == 2:
    print(f"\n{sys.argv[1]}\n")
    rows = import_module(sys.argv[1]).run()
    print_table(("Measure", "paneproof", "Baseline", "Ratio (target)"), rows)
else:
    # A process for each, since one's peak memory would show in the figures of the next.
    for name in sys.argv[1:] or ("panes", "agents", "recovery", "probes", "lint"):
        subprocess.run([sys.executable, __file__, name], check=True)
