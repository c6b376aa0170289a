"""Stages a failed pane in milliseconds, for trials and benchmarks that need a great many."""

from scene import ARGS, OUR_ENDING, WORDING, Worker

ERROR = "Error: account/read failed: workspace routing discovery failed (code -32603)"


def fail_quickly(scene):
    """A script stands in for Codex: it notes its pid and prints what a dying Codex prints."""
    worker, folder = Worker(scene, len(scene.workers) + 1, r"(^|\n)\$"), scene.server.bin
    worker.compose(WORDING, OUR_ENDING)
    (folder / "last-words").write_text(f"\nUnsent draft:\n{worker.draft}\n\n{ERROR}\n")
    (folder / "codex").write_text('#!/bin/sh\ncd "${0%/*}" && echo $$ >pid && cat last-words\n')
    (folder / "codex").chmod(0o755)
    worker.submit(" ".join(["codex", *ARGS]))
    worker.await_exit()
    worker.shell_pid = worker.processes()["shell_pid"]
    worker.codex = {"pid": int((folder / "pid").read_text()), "argv": ["codex", *ARGS]}
    return scene.enrol(worker)
