"""The steps of a user with Herdr alone, who dispatches with `apply` to a state of our own."""

from .base import Base
from .commands import printed, run
from .worker import BRIEF, MODEL

WORDS = ("--reason", "Codex died", "--source", "the ticket", "--quote", "Go ahead.")


class DispatchSteps(Base):
    """`folder` holds the two files of the task, `common` and `brief`."""

    def __init__(self, *args):
        super().__init__(*args)
        self.folder = self.root / "task"
        self.folder.mkdir(parents=True)
        self.common, self.brief = self.folder / "COMMON.md", self.folder / "brief.md"
        self.common.write_text("Work on a branch.\n")
        self.brief.write_bytes(BRIEF)

    def apply_arguments(self, *more, role="developer"):
        return self.arguments(
            *("apply", "--task", "billing", "--role", role),
            *("--common", self.common, "--brief", self.brief, "--model", MODEL),
            *("--effort", "medium", "--report", self.folder / f"{role}.report"),
            *("--cwd", self.server.project, *more),
        )

    def apply(self, *more, role="developer"):
        return run(*self.apply_arguments(*more, role=role))

    def fail_dispatch(self, role="developer"):
        """Dispatch to a Codex that dies with the prompt in its composer. Returns the result."""
        self.install(start="fail")
        done = self.apply(role=role)
        assert done.error["error"] == "sent_but_not_started", done.stderr
        return printed(done, "apply")

    def capture(self, *words):
        return self.run("capture", *WORDS, *words)

    def dismiss(self, name):
        return self.run("dismiss", name, "--reason", "Closed by hand")

    @property
    def dispatches(self):
        return self.document("state")["recovery"]["dispatches"]
