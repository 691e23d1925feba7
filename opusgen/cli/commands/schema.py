"""`opusgen schema`."""

import json

import click

from opusgen.cli.options import examples, with_model
from opusgen.model import Model
from opusgen.spec.schema import json_schema


@click.command("schema", epilog=examples("schema > opusgen.schema.json"))
@with_model
def command(model: Model) -> None:
    """Print a JSON Schema of the tables, for editors."""
    click.echo(json.dumps(json_schema(list(model.feature_rows)), indent=2))
