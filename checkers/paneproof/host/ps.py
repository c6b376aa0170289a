"""Asks the system's own tools for what psutil cannot tell on macOS."""

from collections import defaultdict
from collections.abc import Iterable

_SECONDS = 10


def columns(pids: Iterable[int], *names: str) -> dict[int, list[str]]:
    """For each live process, these columns of `ps`. Raises `OSError`."""
    wanted = [word for name in ("pid", *names) for word in ("-o", f"{name}=")]
    rows = (row.split() for row in _run("ps", *wanted, "-p", _listed(pids)))
    return {int(pid): values for pid, *values in rows if len(values) == len(names)}


def standard_streams(pids: Iterable[int]) -> dict[int, dict[str, tuple[str, str]]]:
    """For each process, the type and name of its descriptors "0" and "1". Raises `OSError`."""
    streams: dict[int, dict[str, tuple[str, str]]] = defaultdict(dict)
    fields: dict[str, str] = {}
    for row in _run("lsof", "-nPw", "-a", "-d", "0,1", "-F", "pftn", "-p", _listed(pids)):
        fields[row[0]] = row[1:]
        if row[0] == "n":  # The name is the last field of a descriptor.
            streams[int(fields["p"])][fields["f"]] = fields.get("t", ""), fields["n"]
    return streams


def _listed(pids: Iterable[int]) -> str:
    return ",".join(map(str, pids))


def _run(*command: str) -> list[str]:
    """Both tools exit with 1 if a process has ended, so the status says nothing."""
    import subprocess

    try:
        done = subprocess.run(command, capture_output=True, timeout=_SECONDS, check=False)
    except subprocess.TimeoutExpired:
        raise TimeoutError(f"{command[0]} did not answer within {_SECONDS} s") from None
    return [row for row in done.stdout.decode(errors="replace").split("\n") if row]
