"""The commands that need no server: `lint`, `explain`, `schema` and `install-skill`."""

import json
import os
import sys
import textwrap
from collections.abc import Iterator, Sequence
from itertools import groupby
from typing import Any

import click

from paneproof.cli import options, output
from paneproof.cli.progress import ProgressBar
from paneproof.core.errors import PaneproofError
from paneproof.core.model import ABSENT, Json
from paneproof.core.rules import GROUPS, RULES, Rule
from paneproof.core.text import quoted
from paneproof.dispatch.foreman.paths import GATE_SUFFIX, OUR_SUFFIX, canonical, default
from paneproof.host import files, folders, schema

_LINT_FORMATS = ("text", "full", "concise", "json", "sarif")  # The first two are the same.


@click.command("lint")
@click.argument("paths", metavar="[PATH]...", nargs=-1)
@options.state_option
@click.option("--config", metavar="FILE", help="The config to hold retained probes to.")
@click.option(
    "--root",
    metavar="DIR",
    type=click.Path(exists=True, file_okay=False),
    help="Resolve the evidence's absolute paths under DIR, and never outside it.",
)
@click.option("--only-known", is_flag=True, help="Skip a named file that is no evidence.")
@click.option("--format", "form", type=click.Choice(_LINT_FORMATS), help="[default: text]")
@options.prompt_ending_option
def lint_command(
    paths: Sequence[str],
    config: str | None,
    root: str | None,
    only_known: bool,
    form: str | None,
    endings: tuple[str, ...],
) -> None:
    """Check evidence and receipts with no Herdr. It writes nothing.

    A PATH is a record, a snapshot, a process-info archive, a state, a config, or a folder of
    these. With none, the default state and the receipts of closed panes are checked. Exits with 1
    if there are findings.
    """
    from paneproof.lint import formats
    from paneproof.lint.files import Rooted, Tree
    from paneproof.lint.report import Report
    from paneproof.lint.run import lint

    given = options.given("state"), config or options.given("config")
    state, config = (os.path.expanduser(path) if path else None for path in given)
    if "" in paths or (root and not (paths or state or config)):
        raise click.UsageError("Give a PATH to check.")
    try:
        os.getcwd()
    except OSError:
        raise click.UsageError("The working directory no longer exists.") from None
    tree = Rooted(root) if root else Tree()
    is_default = not (paths or state or config)
    paths = _defaults() if is_default else paths
    sections = lint(
        paths, tree, state=state, config=config, endings=endings, only_known=only_known, track=_bar
    )
    if is_default and not sections:
        raise click.UsageError(f"There is nothing to check in {folders.state()}. Give a PATH.")
    report = Report(sections, tree)
    click.echo(formats.FORMATS.get(form or options.given("format"), formats.full)(report))
    sys.exit(1 if report.findings else 0)


def _defaults() -> list[str]:
    """Our own folder, and each default state's files. Other files of the foreman's are its own."""
    states = (os.path.realpath(default("state", owner)) for owner in ("paneproof", "foreman"))
    beside = [state + suffix for state in states for suffix in ("", GATE_SUFFIX, OUR_SUFFIX)]
    return [path for path in (folders.state(), *beside) if os.path.lexists(path)]


def _bar(items: Sequence[Any], label: str) -> Iterator[Any]:
    with ProgressBar(label) as progress:
        for done, item in enumerate(items):
            progress.advance(done, len(items))
            yield item


@click.command("explain")
@click.argument("code", required=False, shell_complete=lambda _, __, typed: _starting(typed))
@click.option(
    "--format", "form", type=click.Choice(["text", "json", "markdown"]), help="[default: text]"
)
def explain_command(code: str | None, form: str | None) -> None:
    """Print the rule with this code or name. With none, list the rules."""
    chosen = [_rule(code)] if code else sorted(RULES.values())
    match form or options.given("format"):
        case "json":
            rules = [_as_json(rule) for rule in chosen]
            click.echo(json.dumps(rules[0] if code else rules, indent=2))
        case "markdown":
            click.echo(markdown(chosen))
        case _:
            click.echo(_text(chosen[0]) if code else _listing(chosen))


def _starting(typed: str) -> list[str]:
    return [code for code in RULES if code.startswith(typed.upper())]


def _rule(code: str) -> Rule:
    for rule in RULES.values():
        if code.strip().lower() in (rule.code.lower(), rule.name):
            return rule
    raise click.UsageError(f"There is no rule {quoted(code)}. `paneproof explain` lists them.")


def _group(rule: Rule) -> str:
    return GROUPS[rule.code[:3]]


def _dispatch_help(rule: Rule) -> str:
    return rule.remedy.in_general() if rule.remedy else ""


def _as_json(rule: Rule) -> Json:
    shown = {key: value for key, value in rule._asdict().items() if key != "remedy"}
    return shown | {"dispatch_help": _dispatch_help(rule) or None}


def _text(rule: Rule) -> str:
    texts = rule.why, f"help: {rule.help}", _dispatch_help(rule)
    paragraphs = (textwrap.fill(each, 80) for each in texts if each)
    return "\n\n".join([click.style(f"{rule.code} {rule.name}", bold=True), *paragraphs])


def _listing(rules: list[Rule]) -> str:
    return "\n\n".join(
        "\n".join([click.style(group, bold=True), *(f"  {r.code}  {r.name}" for r in members)])
        for group, members in groupby(rules, _group)
    )


def markdown(rules: list[Rule]) -> str:
    lines = [
        "# Rules",
        "",
        "<!-- Generated: paneproof explain --format markdown > docs/rules.md -->",
        "",
        "Every refusal has one of these codes. `paneproof explain CODE` prints the same text.",
    ]
    for group, members in groupby(rules, _group):
        lines += ["", f"## {group}", "", "| Code | Name | Why it matters | The way out |"]
        lines.append("| --- | --- | --- | --- |")
        for rule in members:
            ways = f"{rule.help} {_dispatch_help(rule)}".strip()
            cells = " | ".join([rule.code, f"`{rule.name}`", rule.why, ways])
            lines.append(f"| {cells} |".replace("<", "&lt;"))
    return "\n".join(lines)


@click.command("schema")
@click.argument("name", metavar="[NAME]", type=click.Choice(schema.names()), required=False)
def schema_command(name: str | None) -> None:
    """Print a JSON Schema. With no name, list the schemas."""
    if name:
        click.echo(schema.text(name), nl=False)
        return
    for each in schema.names():
        click.echo(f"{each:14}{json.loads(schema.text(each))['title']}")


@click.command("install-skill")
@click.argument("agent", type=click.Choice(["claude", "codex"]))
@click.option("--replace", is_flag=True, help="Replace files that differ from this release's.")
@options.shared_options
@output.reported()
def install_skill_command(agent: str, replace: bool) -> None:
    """Teach Claude Code or Codex to use paneproof, in every project of this user."""
    from pathlib import Path

    from paneproof.host import writer

    homes = {"claude": os.environ.get("CLAUDE_CONFIG_DIR") or "~/.claude", "codex": "~/.agents"}
    folder = canonical(os.path.join(homes[agent], "skills", "paneproof"))
    skill = Path(__file__).parents[1] / "skills" / "paneproof"
    pages = {
        os.path.join(folder, page.relative_to(skill)): page.read_bytes()
        for page in sorted(skill.rglob("*.md"))
    }
    present = {path: files.read(path, files.SMALL_LIMIT) for path in pages}
    stale = [path for path, old in present.items() if old is ABSENT or old.content != pages[path]]
    if not replace and (edited := [path for path in stale if present[path] is not ABSENT]):
        message = f"Edited, or from another release: {', '.join(edited)}."
        message += " Pass --replace to replace them."
        raise PaneproofError("usage_error", message, files=edited)
    for path in stale:
        writer.write(path, pages[path])
    line = f"Installed the skill in {folder}." if stale else f"The skill in {folder} is up to date."
    output.say({"agent": agent, "folder": folder, "written": stale}, line)
