"""`search`."""

import click

from dsh_workbench.cli.home import environment
from dsh_workbench.cli.options import home_option, json_option
from dsh_workbench.cli.output import note, show, show_json
from dsh_workbench.cli.whole_home import every_log, with_progress
from dsh_workbench.engines.log.search import search_logs
from dsh_workbench.engines.messages.describe import one_line


@click.command("search")
@click.argument("text")
@click.option("--limit", type=click.IntRange(min=1), default=200, show_default=True, help="Matches in each session.")
@home_option
@json_option
def command(text: str, limit: int, as_json: bool) -> None:
    """Find a text, in any letter case, in the messages of every session."""

    logs = every_log(environment().home)
    hits, remarks = [], []
    for found in with_progress(search_logs(logs, text, limit), len(logs)):  # not kept: excerpts would fill the memory
        hits += [{"session": found.log.id, "seq": hit.seq, "role": hit.role, "text": hit.text} for hit in found.hits]
        remarks += [f"{found.log.id}: {found.remark}"] if found.remark else []
    if remarks:
        note("\n".join(remarks))
    if as_json:
        show_json(hits)
    elif hits:
        width = max(len(str(hit["session"])) for hit in hits)
        show(
            "\n".join(
                f"{hit['session']:{width}}  {hit['seq']:>6}  {hit['role']:9}  {one_line(str(hit['text']), 200)}"
                for hit in hits
            )
        )
    else:
        note("No match.")
