"""The steps of a user with a desk full of ordinary panes, and no state or config."""

import os
from pathlib import Path

import psutil

from .base import Base
from .commands import printed, run, summary


class DeskSteps(Base):
    @property
    def receipts_folder(self):
        return Path(os.environ["HOME"], ".local/state/paneproof/closed")

    def shell(self, *lines, **options):
        """A new pane whose shell has run these commands to their end."""
        pane = self.server.open(**options)
        for line in lines:
            pane.run(line)
        return pane

    def await_process(self, pane, name):
        """The process of this name in the pane's session or below its root, once it runs."""

        def found():
            below = psutil.Process(pane.pid).children(recursive=True)
            for process in psutil.process_iter(["name"]):
                if process.info["name"] == name and (process in below or _is_in(process, pane)):
                    return process
            return None

        return self.server.wait_for(found)

    def checked(self, pane):
        """What `check` prints for one pane."""
        done = run("check", pane.id)
        [result] = printed(done, "panes")
        assert done.status == (result["verdict"] != "closable")
        return result

    def pane_preserved(self, pane):
        """`check` and `close` must agree to keep the pane. Returns its codes and its reasons."""
        before = self.tap.closes, self.receipts()
        checked, done = self.checked(pane), run("close", pane.id)
        [result] = printed(done, "panes")
        assert (done.status, result["verdict"]) == (1, "preserved"), result
        assert summary(checked) == summary(result)
        assert (pane.is_open, self.tap.closes, self.receipts()) == (True, *before)
        return list(summary(result)[1:]), " ".join(each["message"] for each in result["refusals"])

    def pane_closed(self, pane):
        """`close` must close the pane, with a receipt that `lint` accepts. Returns the receipt."""
        assert summary(checked := self.checked(pane)) == ("closable",), checked["refusals"]
        done = run("close", pane.id)
        [result] = printed(done, "panes")
        assert (done.status, result["verdict"], pane.is_open) == (0, "closed", False), result
        linted = run("lint", self.receipts_folder)
        assert linted.status == 0, linted.stdout + linted.stderr
        return result["receipt"]

    def sweep(self, *words, idle="0s"):
        """The summary of each pane, by its id."""
        done = run("sweep", "--close", "--idle", idle, *(words or ["--yes"]))
        assert done.status == 0, done.stderr
        return {each["pane_id"]: summary(each) for each in printed(done, "panes")}

    def receipts(self):
        return run("closed").result


def _is_in(process, pane):
    try:
        return os.getsid(process.pid) == pane.pid
    except ProcessLookupError:
        return False
