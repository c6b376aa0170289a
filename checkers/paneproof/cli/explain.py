"""`paneproof explain`."""

import json
import textwrap
from itertools import groupby

import click

from paneproof.cli import options
from paneproof.core.rules import GROUPS, RULES, Rule
from paneproof.core.text import quoted


@click.command("explain")
@click.argument("code", required=False, shell_complete=lambda _, __, typed: _starting(typed))
@click.option(
    "--format", "form", type=click.Choice(["text", "json", "markdown"]), help="[default: text]"
)
def command(code: str | None, form: str | None) -> None:
    """Print the rule with this code or name. With none, list the rules."""
    chosen = [_rule(code)] if code else sorted(RULES.values())
    match form or options.given("format"):
        case "json":
            rules = [rule._asdict() for rule in chosen]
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


def _text(rule: Rule) -> str:
    paragraphs = (textwrap.fill(each, 80) for each in (rule.why, f"help: {rule.help}"))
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
            cells = " | ".join([rule.code, f"`{rule.name}`", rule.why, rule.help])
            lines.append(f"| {cells} |".replace("<", "&lt;"))
    return "\n".join(lines)
