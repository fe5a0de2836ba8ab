"""What the user does to the channel. A running bridge notices each change by itself."""

from dsh_workbench.engines.base.errors import Refusal, say
from dsh_workbench.engines.base.files import remove
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Workbench
from dsh_workbench.engines.interlude import store
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.qq import bindings
from dsh_workbench.engines.qq.bindings import Binding
from dsh_workbench.engines.qq.settings import load_settings, save_settings, switch_flag
from dsh_workbench.engines.qq.state import Contact, Ledger, changing, load_ledger


def set_up(bench: Workbench, on: bool, changes: Json) -> None:
    flag = switch_flag(bench.home)
    if on or changes:
        save_settings(bench.home, changes, needs_app=on)
    if not on:
        remove(flag)
        return
    with changing(bench.home) as ledger:
        for contact in () if flag.exists() else ledger.contacts.values():
            contact.collected = (bench.now(), 0)  # what was said while it was off stays unsent
        flag.touch(0o600)


def find_contact(bench: Workbench, reference: str) -> str:
    """The openid that is, or alone begins with, `reference`."""
    known = {*load_ledger(bench.home).contacts, *bindings.load_bindings(bench.home, load_settings(bench.home).bot_id)}
    found = [reference] if reference in known else [openid for openid in known if openid.startswith(reference)]
    if len(found) != 1 or not reference:
        cause = say("“{name}” names no single contact.", name=reference)
        raise Refusal("not-found", cause, say("`dsh-workbench qq status` lists them."))
    return found[0]


def accept(bench: Workbench, openid: str, session: Session, name: str = "") -> None:
    """Binds the contact to the session. Messages that were waiting then reach it."""
    if not bindings.OPENID.fullmatch(openid):
        raise Refusal("invalid", say("An openid has only letters, digits, hyphens and underscores."))
    if not store.running_character(session):
        cause = say("This session has no running character, and only a character can talk on QQ.")
        raise Refusal("not-run", cause, say("Start one in the Interlude screen."))
    home, bot_id = bench.home, load_settings(bench.home).bot_id
    with changing(home) as ledger:
        accepted = bindings.accepted_bindings(home, bot_id, ledger)
        for other in accepted.values():
            if other.session_id == session.id and other.openid != openid:
                cause = say("This session already talks to {name}.", name=other.name or other.openid)
                raise Refusal("bound", cause, say("Unbind that contact, or choose another session."))
        bindings.save_binding(home, bot_id, Binding(openid, session.id, name.strip()), bench.now())
        contact = ledger.contacts.setdefault(openid, Contact())
        if openid not in accepted or contact.session_id != session.id:
            _stop_deliveries(ledger, openid)
            contact.collected = (bench.now(), 0)
        contact.standing, contact.session_id, contact.handover = "accepted", session.id, None


def unbind(bench: Workbench, openid: str, refuse: bool = False) -> None:
    """Forgets the contact, who is a stranger again. A refused one's messages are dropped unread from now on."""
    with changing(bench.home) as ledger:
        bindings.remove_binding(bench.home, load_settings(bench.home).bot_id, openid)
        _stop_deliveries(ledger, openid)
        ledger.contacts.pop(openid, None)
        if refuse:
            ledger.contacts[openid] = Contact("refused")


def import_older(bench: Workbench) -> list[Binding]:
    """Returns those that are new. Each waits to be accepted."""
    home, bot_id, added = bench.home, load_settings(bench.home).bot_id, []
    with changing(home) as ledger:
        known = {*bindings.load_bindings(home, bot_id)}
        known |= {openid for openid, contact in ledger.contacts.items() if contact.standing == "refused"}
        for binding in bindings.older_bindings(home, bot_id):
            if binding.openid not in known:
                known.add(binding.openid)
                bindings.save_binding(home, bot_id, binding, bench.now())
                added.append(binding)
    return added


def resend(bench: Workbench, number: int) -> None:
    """Only the chunks that did not arrive, and without the model."""
    with changing(bench.home) as ledger:
        delivery = ledger.delivery(number)
        if not delivery:
            raise Refusal(
                "not-found", say("There is no delivery {n}.", n=number), say("`dsh-workbench qq status` lists them.")
            )
        if delivery.outcome != "failed":
            raise Refusal("not-found", say("Only a failed delivery can be sent again."))
        delivery.outcome, delivery.reason, delivery.failures = "pending", None, 0
        delivery.queued_at = delivery.not_before = bench.now()


def _stop_deliveries(ledger: Ledger, openid: str) -> None:
    for delivery in ledger.deliveries:
        if delivery.openid == openid and delivery.outcome in ("pending", "failed"):
            delivery.outcome = "not-sent"
            delivery.explain(say("The contact was unbound."))
