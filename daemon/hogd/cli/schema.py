"""`hogd schema`."""

import click

from hogd.config.schema import editor_schema


@click.command("schema")
def command() -> None:
    """Print the configuration's JSON Schema, with which an editor completes and checks keys."""
    click.echo(editor_schema(), nl=False)
