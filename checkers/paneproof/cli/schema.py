"""`paneproof schema`."""

import json

import click

from paneproof.host import schema


@click.command("schema")
@click.argument("name", metavar="[NAME]", type=click.Choice(schema.names()), required=False)
def command(name: str | None) -> None:
    """Print a JSON Schema. With no name, list the schemas."""
    if name:
        click.echo(schema.text(name), nl=False)
        return
    for each in schema.names():
        click.echo(f"{each:14}{json.loads(schema.text(each))['title']}")
