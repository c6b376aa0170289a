"""`python benchmarks/run.py [recovery|probes|lint]...` prints the tables of docs/performance.md."""

import sys
from importlib import import_module

from harness import print_table

for name in sys.argv[1:] or ("recovery", "probes", "lint"):
    print(f"\n{name}\n")
    print_table(("Measure", "paneproof", "Baseline", "Ratio (target)"), import_module(name).run())
