"""Usage limits, read through disposable agents called probes: `measure` and `resolve-probe`."""
