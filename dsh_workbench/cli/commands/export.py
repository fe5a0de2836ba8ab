"""`export`."""

import click

from dsh_workbench.cli.home import read
from dsh_workbench.cli.options import home_option, session_argument
from dsh_workbench.cli.output import note, show
from dsh_workbench.engines.log.markdown_export import as_markdown, export_markdown


@click.command("export")
@session_argument
@click.option("--dialogue-only", is_flag=True, help="Only prompts, replies and summaries.")
@click.option("--output", "-o", metavar="FILE", help="Write a new file, in UTF-8, instead.")
@home_option
def command(session: str, dialogue_only: bool, output: str | None) -> None:
    """Print the context as Markdown."""

    if output:
        note(f"Exported to {export_markdown(read(session), dialogue_only, output)}.")
    else:
        show(as_markdown(read(session), dialogue_only).rstrip("\n"))
