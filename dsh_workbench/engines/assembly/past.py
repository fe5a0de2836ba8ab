"""A request that was sent: exact if the bridge recorded it, and otherwise rebuilt from the log as it then stood."""

from collections.abc import Sequence
from dataclasses import dataclass

from dsh_workbench.engines.assembly.placed import ADDED
from dsh_workbench.engines.base.errors import MALFORMED
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.log.frames import Progress
from dsh_workbench.engines.log.reader import fetch_lines, read_before
from dsh_workbench.engines.log.session import Session, malformed
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.editing import with_blocks
from dsh_workbench.engines.messages.events import message_of
from dsh_workbench.engines.messages.session_config import SessionConfig
from dsh_workbench.engines.messages.wire import sent_nodes


@dataclass(frozen=True)
class PastRequest:
    nodes: Sequence[ContextMessage]
    config: SessionConfig
    is_exact: bool
    strategy: str = ""


def past_request(session: Session, seq: int, progress: Progress | None = None) -> PastRequest:
    """The request recorded at row `seq`. For any other row, the request that it answered, or would have."""
    is_record = any(sent.seq == seq and sent.is_recorded for sent in session.requests.sent())
    then = read_before(session, seq + is_record, progress)
    if not (is_record or then.requests.awaits_answer):
        return PastRequest(sent_nodes(then.context, then.config), then.config, is_exact=False)
    try:
        nodes = sent_nodes(_recorded(then), then.config)
        _layout, _stored, record = then.requests.latest()
        return PastRequest(nodes, then.config, is_exact=True, strategy=record.get("strategy", ""))
    except MALFORMED as error:
        raise malformed(seq, "request", error) from error


def last_request(session: Session, progress: Progress | None = None) -> Sequence[ContextMessage]:
    latest = next((sent for sent in reversed(session.requests.sent()) if sent.step), None)
    return past_request(session, latest.seq, progress).nodes if latest else ()


def _recorded(then: Session) -> list[ContextMessage]:
    layout, stored, _record = then.requests.latest()
    forms: list[Json] = [{"seq": key} if isinstance(key, int) else stored[key] for key in layout]
    # A queued undo can have brought back messages that the log still hides.
    hidden = fetch_lines(then, [form["seq"] for form in forms if "seq" in form and not then.surface.get(form["seq"])])
    nodes = []
    for form in forms:
        if "message" in form:
            nodes.append(ContextMessage(ADDED, 0, form["message"]))
            continue
        node = then.surface.get(form["seq"]) or ContextMessage(form["seq"], 0, message_of(loads(hidden[form["seq"]])))
        if "blocks" in form:
            kept = {}
            for number, entry in enumerate(form["blocks"]):
                if isinstance(entry, int):  # the index of a logged block
                    kept[entry] = node.content[entry]
                else:
                    kept[len(node.content) + number] = entry
            node = ContextMessage(node.seq, node.turn, with_blocks(node.message, kept))
        nodes.append(node)
    return nodes
