import click

simulate = click.Command("simulate")
