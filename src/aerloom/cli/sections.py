"""A command whose help lists its options under headings."""

from typing import Any

import click


class Sectioned(click.Command):
    """`headings` holds a heading for the name of each section's first option."""

    def __init__(self, *arguments: Any, headings: dict[str, str], **options: Any) -> None:
        super().__init__(*arguments, **options)
        self._headings = headings

    def format_options(self, ctx: click.Context, formatter: click.HelpFormatter) -> None:
        heading = "Options"
        sections: dict[str, list[tuple[str, str]]] = {heading: []}
        for option in (param for param in self.params if isinstance(param, click.Option)):
            heading = self._headings.get(option.name or "", heading)
            sections.setdefault(heading, []).extend(filter(None, [option.get_help_record(ctx)]))
        for heading, rows in sections.items():
            with formatter.section(heading):
                formatter.write_dl(rows, col_max=20)
