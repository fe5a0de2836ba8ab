"""`qq`."""

import click

from dsh_workbench.cli.home import environment, read
from dsh_workbench.cli.options import home_option, json_option, session_argument
from dsh_workbench.cli.output import local_time, show, show_json
from dsh_workbench.engines.qq import actions
from dsh_workbench.engines.qq.actions import find_contact, set_up
from dsh_workbench.engines.qq.status import read_status

contact_argument = click.argument("contact")


@click.group("qq")
@home_option
def command() -> None:
    """The QQ channel, and who may write on it."""


@command.command()
@home_option
@json_option
def status(as_json: bool) -> None:
    """Print the connection, contacts, quota and deliveries."""

    found = read_status(environment()).as_json()
    if as_json:
        show_json(found)
        return
    show(f"{found['state']}  {found['reason'] or ''}".strip())
    show("proactive messages in 24 hours: {used} of {limit}".format_map(found["quota"]))
    for person in found["contacts"]:
        show(f"{person['standing']:8}  {person['openid']}  {person['name']}  {person['session_id'] or ''}".rstrip())
        for message in person["inbox"]:
            show(f"          › {' '.join(message['text'].split())[:200]}")
    for item in found["deliveries"]:
        outcome = f"{item['outcome']} {item['sent']}/{len(item['chunks'])}  {item['reason'] or ''}".strip()
        show(f"#{item['id']}  {local_time(item['time'])}  {item['openid']}  {outcome}")


@command.command("on")
@click.option("--app-id", help="The bot's app id.")
@click.option("--secret-name", metavar="NAME", help="The credential or variable that holds its secret; not the value.")
@home_option
def switch_on(app_id: str | None, secret_name: str | None) -> None:
    """Switch the channel on. It connects while DSH runs with the bridge."""

    set_up(environment(), True, {"appId": app_id, "secretRef": secret_name})
    show("The channel is on. It connects while DSH runs with the bridge.")


@command.command("off")
@home_option
def switch_off() -> None:
    """Switch the channel off. Settings and bindings are kept."""

    set_up(environment(), False, {})
    show("The channel is off.")


@command.command()
@contact_argument
@session_argument
@home_option
def accept(contact: str, session: str) -> None:
    """Let a listed contact speak in SESSION. CONTACT is an openid, or a unique prefix."""

    _bind(find_contact(environment(), contact), session, "")


@command.command()
@click.argument("openid")
@session_argument
@click.option("--name", default="", help="What to call the contact in the workbench.")
@home_option
def bind(openid: str, session: str, name: str) -> None:
    """Accept a contact by its whole openid, even before it has written."""
    _bind(openid, session, name)


@command.command()
@contact_argument
@home_option
def refuse(contact: str) -> None:
    """Drop a contact's messages, now and from now on."""
    show(f"Refused {_unbind(contact, True)}.")


@command.command()
@contact_argument
@home_option
def unbind(contact: str) -> None:
    """Forget a contact, who becomes a stranger again."""
    show(f"Unbound {_unbind(contact, False)}.")


@command.command("import")
@home_option
def import_older() -> None:
    """List older dsh-hds-interlude bindings as waiting contacts. Their files are only read."""

    added = actions.import_older(environment())
    lines = [f"{binding.openid} waits to be accepted into {binding.session_id}." for binding in added]
    show("\n".join(lines) or "There are no older bindings to import.")


@command.command()
@click.argument("number", type=int)
@home_option
def resend(number: int) -> None:
    """Send the rest of a failed delivery, without calling the model."""

    actions.resend(environment(), number)
    show(f"Delivery {number} is queued again.")


def _bind(openid: str, reference: str, name: str) -> None:

    session = read(reference)
    actions.accept(environment().at(session.log.home), openid, session, name)
    show(f"{openid} now speaks in {session.id}, and the model can use its tools for them.")


def _unbind(reference: str, is_refused: bool) -> str:

    env = environment()
    actions.unbind(env, openid := actions.find_contact(env, reference), is_refused)
    return openid
