"""Someone may be reading a pane: in copy mode, in control mode, or in a client of Herdr 0.9."""

import json
import socket
import subprocess

import psutil
import pytest

from rig import StandInHerdr
from scene import summary


def test_copy_mode_stops_a_sweep_and_a_selection_stops_a_close(tmux):
    pane, _ = tmux.shell("seq 100"), tmux.shell("sleep 600 &")
    tmux.server.tmux("copy-mode", "-t", pane.id)
    assert tmux.sweep()[pane.id] == ("preserved", "PP820")
    for step in ("begin-selection", "cursor-up"):
        tmux.server.tmux("send-keys", "-X", "-t", pane.id, step)
    assert tmux.pane_preserved(pane)[0] == ["PP807"]
    tmux.server.tmux("send-keys", "-X", "-t", pane.id, "clear-selection")
    tmux.pane_closed(pane)


def test_a_client_in_control_mode_shows_every_window_of_its_session(tmux):
    panes, server = [tmux.shell(), tmux.shell(), tmux.shell()], tmux.server
    command = [server.binary, "-S", server.socket, "-C", "attach-session", "-t", "main"]
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.DEVNULL}
    with subprocess.Popen(command, env=server.env, **pipes):
        server.wait_for(lambda: server.tmux("list-clients"))
        assert tmux.sweep() == {pane.id: ("preserved", "PP820") for pane in panes}


@pytest.fixture
def later_herdr(stage):
    """The stand-in, which says that it is 0.9.2."""
    herdr = stage(StandInHerdr)

    def as_later(call, reply):
        if call.method == "ping":
            answer = json.loads(reply)
            answer["result"]["version"] = "0.9.2"
            return json.dumps(answer).encode() + b"\n"
        return None

    herdr.tap.after = as_later
    herdr.shell()
    return herdr


@pytest.mark.parametrize(("clients", "verdict"), [(1, ("closed",)), (2, ("preserved", "PP820"))])
def test_with_several_clients_of_herdr_0_9_any_tab_may_be_in_view(
    later_herdr, monkeypatch, clients, verdict
):
    pane, path = later_herdr.shell(), "/srv/herdr-client.sock"
    row = type("Connection", (), {"laddr": path, "family": socket.AF_UNIX})
    monkeypatch.setattr(psutil.Process, "net_connections", lambda *_: [row] * (1 + clients))
    assert later_herdr.sweep()[pane.id] == verdict


def test_in_herdr_0_9_the_last_pane_of_a_tab_stays_while_a_popup_is_open(later_herdr, monkeypatch):
    pane, popup = later_herdr.shell(), later_herdr.shell().pid
    assert summary(later_herdr.checked(pane)) == ("closable",)
    environ = psutil.Process.environ
    # A popup's program is a child of the server with a terminal, and with no pane's id.
    monkeypatch.setattr(
        psutil.Process, "environ", lambda self: {} if self.pid == popup else environ(self)
    )
    assert later_herdr.pane_preserved(pane)[0] == ["PP505"]
