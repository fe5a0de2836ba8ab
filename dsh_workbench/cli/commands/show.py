"""`show`."""

import click

from dsh_workbench.cli.home import home
from dsh_workbench.cli.options import home_option, json_option, session_argument
from dsh_workbench.cli.output import show, show_json


@click.command("show")
@session_argument
@home_option
@json_option
def command(session: str, as_json: bool) -> None:
    """Print the context in order, with the seqs that plans name."""
    opened = home().session(session)
    messages = opened.read()
    if as_json:
        return show_json({"session": opened.id, "messages": messages})
    lines = []
    for message in messages:
        facts = [f"turn {message['turn']}", message["role"], message["source"], f"{message['tokens']:,} tokens"]
        lines.append(f"── {message['seq']} · " + " · ".join([*dict.fromkeys(facts), *message["notes"]]))
        for block in message["blocks"]:
            lines.append(block["text"] if block["type"] == "text" else f"({block['type']}) {block['text']}")
        lines.append("")
    show("\n".join(lines))
    return None
