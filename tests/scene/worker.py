"""A worker of the foreman's: its pane, its prompt, and its rows in the foreman's files."""

import json
import os
import re

from rig.pane import PROMPT

from .files import DATA, sha256
from .product import OUR_ENDING

WORDING = "Sample job for DEVELOPER. Open {common} and {brief} now."
MODEL = "gpt-6-sol"
ARGS = ("-m", MODEL, "-c", "model_reasoning_effort=medium")
BRIEF = b"Round invoice totals half-up.\n"


class Worker:
    """A new `pane`, and the files of the dispatch to it. It answers to its pane's words too."""

    def __init__(self, scene, prompt=PROMPT):
        number = len(scene.workers) + 1
        self.dispatch = f"billing-{41 + number}-build:developer"
        self.task = f"acme/billing#{41 + number}"
        self.name = f"developer-{number:010x}"
        self.folder = scene.root / f"task{number}"
        self.record = self.folder / "record.json"
        self.snapshot = self.folder / "pane.txt"
        self.report = self.folder / "report.md"
        self.common = self._freeze("COMMON", b"Shared rules for the billing team.\n")
        self.brief = self._freeze("developer", BRIEF)
        self.pane = scene.server.open(cwd=scene.server.project, prompt=prompt)

    def __getattr__(self, name):
        return getattr(self.pane, name)

    @property
    def snapshot_digest(self):
        return sha256(self.snapshot.read_bytes())

    def save_snapshot(self, source="visible"):
        how = {} if source == "visible" else {"format": "ansi", "lines": 1000}
        self.snapshot.write_bytes(self.read(source, **how)["text"].encode())

    def start_codex(self, args=()):
        """Start Codex, and note its process as a dispatcher does."""
        self.server.wait_for(lambda: len(self.processes().get("foreground_processes", [])) == 1)
        self.call("agent.start", name=self.name, kind="codex", args=[*ARGS, *args])
        self.await_text("Ask Codex")
        # Herdr keeps the name of an agent that it never saw until the start times out.
        self.server.wait_for(lambda: self.get().get("agent"))
        self.process_info = self.server.wait_for(self._codex_alone)
        self.shell_pid = self.process_info["shell_pid"]
        self.codex = max(self.process_info["foreground_processes"], key=_is_codex)

    def _codex_alone(self):
        """While it starts, Codex forks short-lived children into the foreground."""
        info = self.processes()
        return sum(map(_is_codex, info.get("foreground_processes", []))) == 1 and info

    def compose(self, wording=WORDING, ending=OUR_ENDING):
        """Set `text` to the prompt that the dispatcher sends, and `hash` to its hash."""
        text = wording.format(common=self.common, brief=self.brief)
        parts = text.encode(), self.common.read_bytes(), self.brief.read_bytes()
        self.hash = sha256(b"".join(len(part).to_bytes(8, "big") + part for part in parts))
        metadata = f"Launch metadata: model={MODEL}, effort=medium, prompt_hash={self.hash}."
        self.text = f"{text} {metadata} {ending}"

    def sample(self, name, state):
        """One of the foreman's sample files, as it would be for this worker."""
        text = (DATA / "foreman" / name).read_text()
        task = "/srv/team/tasks/billing-42"
        for pattern, value in {
            "/srv/team/state/state.json": state,
            rf"{task}/\.dispatched/developer\.\w+\.md": self.brief,
            rf"{task}/\.dispatched/COMMON\.\w+\.md": self.common,
            f"{task}/evidence/pane.txt": self.snapshot,
            f"{task}/developer-report.md": self.report,
            "billing-42-build:developer": self.dispatch,
            "acme/billing#42": self.task,
            "developer-3fa91c07be": self.name,
            "example-model-1": MODEL,
            "w7:p1": self.id,
            r"0b29ee0d\w{56}": self.hash,
        }.items():
            text = re.sub(f'(?<="){pattern}', str(value), text)

        def with_processes(row):
            if "argv" in row:
                row |= {"argv": self.codex["argv"], "pid": self.codex["pid"]}
            if "shell_pid" in row:
                row["shell_pid"] = self.shell_pid
            return row

        return json.loads(text, object_hook=with_processes)

    def _freeze(self, stem, content):
        path = self.folder / ".dispatched" / f"{stem}.{sha256(content)[:16]}.md"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(content)
        return path


def _is_codex(process):
    return os.path.basename((process.get("argv") or [""])[0]) == "codex"
