"""The options that say how to read an expression file."""

import click

labels = click.option(
    "--labels",
    metavar="L",
    help="A sample sheet or CLS file, or the name of a column, row or annotation of DATA.",
)
label_column = click.option(
    "--label-column", metavar="C", help="The sample sheet's column that holds the classes."
)
samples_in = click.option(
    "--samples-in",
    type=click.Choice(["rows", "columns"], case_sensitive=False),
    help="Where the samples are, if neither the labels nor the format tell.",
)
