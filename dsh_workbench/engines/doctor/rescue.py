"""Folds what rows there are, whatever rules they break, into a context that can be sent."""

from collections.abc import Sequence
from contextlib import suppress

from dsh_workbench.engines.base.errors import MALFORMED, Refusal
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.releases import ENVELOPE_MEMBERS, ROW_TYPES
from dsh_workbench.engines.log import rules
from dsh_workbench.engines.log.closing import interrupted_result
from dsh_workbench.engines.log.session import with_offloaded
from dsh_workbench.engines.log.unknown import Unknown, unknown_row
from dsh_workbench.engines.messages.context import ContextMessage, Surface
from dsh_workbench.engines.messages.events import OURS, ROLE_OF_TYPE, message_of
from dsh_workbench.engines.messages.session_config import CONFIG_TYPES, SessionConfig
from dsh_workbench.engines.messages.types import Message, new_message, text_block, text_message


class Rescue:
    """Nodes get numbers of their own, as a damaged log can use a seq twice."""

    def __init__(self, system_prompt: str = "") -> None:
        self.config = SessionConfig()
        self.row_types: set[str] = set()
        self.unknown: set[Unknown] = set()
        self.is_in_turn = False
        self.orphan_calls: list[int] = []
        """Rows with a call that its step left unanswered."""
        self._surface = Surface()
        self._number_of: dict[int, int] = {}
        self._ids: set[str] = set()
        self._open_calls: dict[str, int] = {}
        self._turn = self._count = 0
        self._header_prompt = system_prompt

    def take(self, row: Json) -> bool:
        """False for a replacement that would part a call from its result, which is then left out."""
        kind = row["type"]
        self.unknown.update(Unknown("envelope", name) for name in row.keys() - ENVELOPE_MEMBERS)
        if kind in ROW_TYPES:
            self.row_types.add(kind)
        elif unknown := unknown_row(kind, "ignorable" in row):
            self.unknown.add(unknown)
        if kind in ("turn/start", "turn/end"):
            self.is_in_turn = kind == "turn/start"
            if self.is_in_turn:
                self._turn += 1
        elif kind == "step/end":
            self.orphan_calls += dict.fromkeys(self._open_calls.values())
            self._open_calls.clear()
        elif kind == "image/offload":
            for target in row["data"]["targets"]:
                if node := self._surface.get(self._number_of.get(target["seq"], -1)):
                    self._surface.update(with_offloaded(node, target["imageIndexes"]))
        elif kind in CONFIG_TYPES:
            with suppress(*MALFORMED):
                data = row["data"]
                if kind == "request/header" and "system" in data["header"]:
                    self._header_prompt = str(data["header"]["system"])
                    data = {**data, "header": {key: value for key, value in data["header"].items() if key != "system"}}
                self.config = self.config.after(kind, 0, data, row.get("ignorable") is True)
        elif kind in ROLE_OF_TYPE:
            message = message_of(row)
            rules.check_message(row["seq"], ROLE_OF_TYPE[kind], message, self.unknown)
            if kind == "system/message":
                with suppress(*MALFORMED):
                    self.config = self.config.after_message(0, message)
            return self._place(row, message)
        return True

    def context(self) -> list[ContextMessage]:
        nodes = self._surface.nodes()
        prompts = [node.message for node in nodes if node.role == "system" and node.content]
        fallback = text_message("rescued-system", "system", {"kind": "system-prompt"}, self._header_prompt)
        head = prompts[-1] if prompts else fallback
        first = ContextMessage(-1, 1, head)
        if self.config.prompt.sections:
            first = self.config.prompt.as_one_message(first)
        elif "sections" in head["source"]:  # they cannot be made out, so DSH is left to rebuild the prompt
            first = ContextMessage(-1, 1, {**head, "source": {"kind": "system-prompt"}})
        return [first, *_paired([node for node in nodes if node.role not in ("system", "developer")])]

    def _place(self, row: Json, message: Message) -> bool:
        self._count += 1
        hidden = [] if row["surfaceOp"] == "append" else self._hidden_by(row)
        node = ContextMessage(self._count, hidden[0].turn if hidden else self._turn, message)
        if hidden:
            if _unpaired_ids(hidden) != _unpaired_ids([node]):
                return False
            self._surface.replace(hidden, node)
        elif message["id"] not in self._ids:  # two writers can log one message twice
            self._surface.append(node)
            self._open_calls.pop(node.call_id or "", None)
            self._open_calls |= {call["id"]: row["seq"] for call in node.calls}
        self._ids.add(message["id"])
        self._number_of[row["seq"]] = node.seq
        return True

    def _hidden_by(self, row: Json) -> list[ContextMessage]:
        """The span that a replacement hides. If an end of it was lost, from the first to the last message cited."""
        ends = [self._number_of.get(row["surfaceOp"][end], -1) for end in ("startSeq", "endSeq")]
        with suppress(Refusal):
            return self._surface.span(ends[0], ends[1], row["seq"])
        cited: set[int | None] = set()
        for entry in row.get("sourceEventSeqs", ()):
            first, last = entry if isinstance(entry, list) else (entry, entry)
            seqs = range(max(first, 0), min(last, row["seq"]) + 1)
            cited.update(map(self._number_of.get, seqs))
        left = [node.seq for node in self._surface.nodes() if node.seq in cited]
        return _without_strays(self._surface.span(left[0], left[-1], row["seq"])) if left else []


def _unpaired_ids(nodes: Sequence[ContextMessage]) -> set[str | None]:
    """The ids of the calls whose result is not among `nodes`, and of the results whose call is not."""
    calls = {call["id"] for node in nodes for call in node.calls}
    results = {node.call_id for node in nodes if node.role == "tool"}
    return calls ^ results


def _without_strays(span: list[ContextMessage]) -> list[ContextMessage]:
    """In a span with lost rows, half an exchange must not keep the rest from being hidden."""
    unmatched = _unpaired_ids(span) if len(span) > 1 else set()
    if not unmatched:
        return span
    nodes = []
    for node in span:
        if unmatched & _unpaired_ids([node]):
            node = ContextMessage(node.seq, node.turn, {**node.message, "role": "user", "content": []})
        nodes.append(node)
    return nodes


def _paired(nodes: Sequence[ContextMessage]) -> list[ContextMessage]:
    """Puts each result right behind its call. A missing one has an unknown outcome; a stray one is a note."""
    answers: dict[tuple[int, str | None], ContextMessage] = {}
    callers: dict[str | None, int] = {}
    placed = set()
    for node in nodes:
        callers |= {call["id"]: node.seq for call in node.calls}
        if node.role == "tool" and node.call_id in callers:
            answers[callers[node.call_id], node.call_id] = node
            placed.add(node.seq)
            if not node.message["id"].startswith("interrupted-"):  # after a second writer's, the real result may follow
                del callers[node.call_id]
    context = []
    for node in nodes:
        if node.seq in placed:
            continue
        if node.role == "tool":
            content = [text_block("[Output of a tool call that is missing from the log]"), *node.content]
            node = ContextMessage(node.seq, node.turn, new_message(node.message["id"], "user", {"kind": OURS}, content))
        calls = {call["id"]: call for call in node.calls if call["id"]}
        # Of calls that share an id, only the last stays.
        blocks = [block for block in node.content if block["type"] != "tool-call" or calls.get(block["id"]) is block]
        context.append(node.with_content(blocks))
        for call_id in calls:
            answer = answers.get((node.seq, call_id))
            result = answer.message if answer else interrupted_result(call_id, node.seq, started=True)
            context.append(ContextMessage(node.seq, node.turn, result))
    return context
