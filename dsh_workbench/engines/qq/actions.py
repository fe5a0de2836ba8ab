"""What the user does to the channel. A running bridge notices each change by itself."""

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.files import remove
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.qq import bindings
from dsh_workbench.engines.qq.bindings import Binding
from dsh_workbench.engines.qq.settings import load_settings, save_settings
from dsh_workbench.engines.qq.state import ChannelState, Contact, changing, load_channel_state


def set_up(env: Environment, on: bool, changes: Json) -> None:
    flag = env.home.shared.qq_switch
    if on or changes:
        save_settings(env.home, changes, needs_app=on)
    if not on:
        remove(flag)
        return
    with changing(env.home) as state:
        if not flag.exists():
            for contact in state.contacts.values():
                contact.collected = (env.now(), 0)  # what was said while the channel was off stays unsent
        flag.touch(0o600)


def find_contact(env: Environment, reference: str) -> str:
    """The openid that equals `reference`, or else the only one that begins with it."""
    known = {*load_channel_state(env.home).contacts, *bindings.load_bindings(env.home, load_settings(env.home).bot_id)}
    found = [reference] if reference in known else [openid for openid in known if openid.startswith(reference)]
    if len(found) != 1 or not reference:
        cause = phrase("“{name}” names no single contact.", name=reference)
        raise Refusal(Code.NOT_FOUND, cause, phrase("`dsh-workbench qq status` lists them."))
    return found[0]


def accept(env: Environment, openid: str, session: Session, name: str = "") -> None:
    """Binds the contact to the session. Messages that were waiting then reach it."""
    if not bindings.OPENID.fullmatch(openid):
        raise Refusal(Code.INVALID, phrase("An openid has only letters, digits, hyphens and underscores."))
    if not store.running_character(session):
        cause = phrase("This session has no running character, and only a character can talk on QQ.")
        raise Refusal(Code.NOT_RUN, cause, phrase("Start one in the Interlude screen."))
    home, bot_id = env.home, load_settings(env.home).bot_id
    with changing(home) as state:
        accepted = bindings.accepted_bindings(home, bot_id, state)
        for other in accepted.values():
            if other.session_id == session.id and other.openid != openid:
                cause = phrase("This session already talks to {name}.", name=other.name or other.openid)
                raise Refusal(Code.BOUND, cause, phrase("Unbind that contact, or choose another session."))
        bindings.save_binding(home, bot_id, Binding(openid, session.id, name.strip()), env.now())
        contact = state.contacts.setdefault(openid, Contact())
        if openid not in accepted or contact.session_id != session.id:
            _stop_deliveries(state, openid)
            contact.collected = (env.now(), 0)
        contact.standing, contact.session_id, contact.handover = "accepted", session.id, None


def unbind(env: Environment, openid: str, refuse: bool = False) -> None:
    """Forgets the contact, who is a stranger again. A refused one's messages are dropped unread from now on."""
    with changing(env.home) as state:
        bindings.remove_binding(env.home, load_settings(env.home).bot_id, openid)
        _stop_deliveries(state, openid)
        state.contacts.pop(openid, None)
        if refuse:
            state.contacts[openid] = Contact("refused")


def import_older(env: Environment) -> list[Binding]:
    """Imports the bindings of earlier dsh-hds-interlude releases. Returns the new ones, which wait to be accepted."""
    home, bot_id, added = env.home, load_settings(env.home).bot_id, []
    with changing(home) as state:
        known = {*bindings.load_bindings(home, bot_id)}
        known |= {openid for openid, contact in state.contacts.items() if contact.standing == "refused"}
        for binding in bindings.older_bindings(home, bot_id):
            if binding.openid not in known:
                known.add(binding.openid)
                bindings.save_binding(home, bot_id, binding, env.now())
                added.append(binding)
    return added


def resend(env: Environment, number: int) -> None:
    """Queues a failed delivery again. Only the chunks that did not arrive are sent, and the model is not asked."""
    with changing(env.home) as state:
        delivery = state.delivery(number)
        if not delivery:
            raise Refusal(
                Code.NOT_FOUND,
                phrase("There is no delivery {n}.", n=number),
                phrase("`dsh-workbench qq status` lists them."),
            )
        if delivery.outcome != "failed":
            raise Refusal(Code.NOT_FOUND, phrase("Only a failed delivery can be sent again."))
        delivery.outcome, delivery.reason, delivery.failures = "pending", None, 0
        delivery.queued_at = delivery.not_before = env.now()


def _stop_deliveries(state: ChannelState, openid: str) -> None:
    for delivery in state.deliveries:
        if delivery.openid == openid and delivery.outcome in ("pending", "failed"):
            delivery.outcome = "not-sent"
            delivery.explain(phrase("The contact was unbound."))
