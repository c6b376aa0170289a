"""Stages each kind of work on a release of an agent, to find out what paneproof sees of it.

Each agent has a module here, with `PACKAGE`, its name on npm, `OPTIONS`, for its server, and
`STAGINGS`. A staging takes a `Trial`, starts the agent, and tells the trial what must be seen.
Its attribute `kinds`, which `stages` sets, names the columns that it fills.
"""

import time

from scene import summary

# These two keep a pane for its release alone, so they say nothing of the work in it.
_OF_THE_RELEASE = {"PP818", "PP819"}
_SECONDS = 20  # for an agent to get its records and its screen up to date


def stages(*kinds, **options):
    """Make a function a staging of these kinds of work. `options` are added to its server's."""

    def mark(function):
        function.kinds, function.options = kinds, options
        return function

    return mark


class Trial:
    """One staging on one release. `found` has each kind that it got to, with what was missed."""

    def __init__(self, desk):
        self.desk, self.server, self.backend = desk, desk.server, desk.server.backend
        self.found = {}
        self.reasons = set()  # those that were given against the release itself

    def start(self, kind, *arguments, **options):
        pane = self.server.open(cwd=self.server.project, **options)
        pane.launch(kind, *arguments)
        return pane

    def turn(self, pane, prompt, *steps):
        """Give a prompt to which the model answers with these steps. Returns its request."""
        self.backend.script(prompt, *steps)
        return pane.ask(prompt)

    def sees(self, kind, pane, *codes, words=""):
        """`check` must come to give exactly these codes, with these words in its reasons."""
        self.holds(kind, *self._settles(pane, set(codes), words))

    def rests(self, pane):
        """The work has ended, so `check` must come to have no reason to keep the pane."""
        self.sees("at rest", pane)

    def holds(self, kind, condition, otherwise=""):
        """Record any other finding. A kind that was missed once stays missed."""
        self.found[kind] = self.found.get(kind) or (None if condition else otherwise or "missed")

    def _settles(self, pane, codes, words):
        deadline = time.monotonic() + _SECONDS
        while True:
            result = self.desk.checked(pane)
            refusals = result["refusals"]
            self.reasons |= {r["message"] for r in refusals if r["code"] in _OF_THE_RELEASE}
            is_seen = set(summary(result)[1:]) - _OF_THE_RELEASE == codes
            is_seen &= words in " ".join(each["message"] for each in refusals)
            if is_seen or time.monotonic() > deadline:
                return is_seen, f"expected {sorted(codes)}, got {refusals}\n{pane.screen()}"
            time.sleep(0.2)
