"""`paneproof install-skill`."""

import os
from pathlib import Path

import click

from paneproof.cli import options, output
from paneproof.core.errors import PaneproofError
from paneproof.core.model import ABSENT
from paneproof.dispatch.foreman.paths import canonical
from paneproof.host import files, writer

_SKILL = Path(__file__).parents[1] / "skills" / "paneproof"


@click.command("install-skill")
@click.argument("agent", type=click.Choice(["claude", "codex"]))
@click.option("--replace", is_flag=True, help="Replace files that differ from this release's.")
@options.shared_options
@output.reported()
def command(agent: str, replace: bool) -> None:
    """Teach Claude Code or Codex to use paneproof, in every project of this user."""
    home = (
        (os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude") if agent == "claude" else "~/.agents"
    )
    folder = canonical(os.path.join(home, "skills", "paneproof"))
    pages = {
        os.path.join(folder, page.relative_to(_SKILL)): page.read_bytes()
        for page in sorted(_SKILL.rglob("*.md"))
    }
    present = {path: files.read(path, files.SMALL_LIMIT) for path in pages}
    stale = [path for path, old in present.items() if old is ABSENT or old.content != pages[path]]
    if not replace and (edited := [path for path in stale if present[path] is not ABSENT]):
        message = (
            f"Edited, or from another release: {', '.join(edited)}. Pass --replace to replace them."
        )
        raise PaneproofError("usage_error", message, files=edited)
    for path in stale:
        writer.write(path, pages[path])
    line = f"Installed the skill in {folder}." if stale else f"The skill in {folder} is up to date."
    output.say({"agent": agent, "folder": folder, "written": stale}, line)
