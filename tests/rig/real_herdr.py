"""A private server of the real Herdr."""

import psutil

from .client import Client
from .discovery import herdr_binary
from .herdr import Herdr
from .server import required

# With no sidebar, tab bar or scrollbar, a pane is exactly as large as the client's terminal.
_CONFIG = """\
onboarding = false
[update]
version_check = false
manifest_check = false
[server]
headless_cols = {cols}
headless_rows = {rows}
[ui]
sidebar_start_collapsed = true
sidebar_collapsed_mode = "hidden"
hide_tab_bar_when_single_tab = true
pane_scrollbars = false
mobile_width_threshold = 0
"""


class RealHerdr(Herdr):
    """Skips the test if Herdr is not installed."""

    def __init__(self, root, **options):
        self.binary = required(herdr_binary(), "Herdr")
        super().__init__(root, **options)

    def attach(self):
        """A real client, as a context manager."""
        return Client([self.binary, "client"], self.env, self.cols, self.rows)

    def resize(self, cols, rows):
        self.cols, self.rows = cols, rows
        self._configure()
        self.call("server.reload_config")
        # Only a client resizes panes that exist. They keep its size after it has left.
        if panes := self.panes:
            with self.attach():
                self._await_size(panes)

    def restart(self):
        self.call("server.stop")
        self.await_end(self._process)
        self._start()

    def _start(self):
        self.env |= self.environment
        self._configure()
        supervisor = self._supervise([self.binary, "server"], self._answers)
        self._process = min(
            psutil.Process(supervisor.pid).children(), key=psutil.Process.create_time
        )

    def _configure(self):
        config = self.home / ".config/herdr/config.toml"
        config.parent.mkdir(parents=True, exist_ok=True)
        config.write_text(_CONFIG.format(cols=self.cols, rows=self.rows))
