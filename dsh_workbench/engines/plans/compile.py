"""Turns a plan into the rows that make stock DSH send its result."""

from collections.abc import Sequence

from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.log import dsh_curate
from dsh_workbench.engines.log.reader import fetch_lines
from dsh_workbench.engines.log.rows import Rows
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import PLAN_RECORD
from dsh_workbench.engines.messages.tokens import dsh_tokens, request_tokens
from dsh_workbench.engines.plans.changes import Change, Summarise
from dsh_workbench.engines.plans.plan import Plan
from dsh_workbench.engines.plans.queue import Job, already_written, what_remains
from dsh_workbench.engines.plans.resolve import Replacement, config_after, resolve, resulting_context


def compile_plan(session: Session, plan: Plan, time: int, begun: Sequence[tuple[Change, ContextMessage]] = ()) -> Rows:
    """No rows at all if the plan changes nothing or is already in the log.

    Only the file's owner can rewrite a row, so for a live session the record carries such rows until the log is free.
    It also claims what an interrupted append has `begun`, so that one undo takes back the whole plan.
    """
    rows = Rows(session.next_seq, time)
    context = session.context
    replacements = [] if plan.id in session.history.plan_ids else resolve(context, plan)
    if not (replacements or begun):
        return rows
    compiler = _Compiler(session, replacements, rows)
    seqs = compiler.write()
    items = [_item(change.effect, change.first, change.last, node.hides, node.seq) for change, node in begun]
    for replacement in replacements:
        hidden = replacement.hidden
        first, last = hidden[0].seq, hidden[-1].seq
        items.append(_item(replacement.change.effect, first, last, len(hidden), seqs[first]))
    record = {
        "planId": plan.id,
        "firstSeq": session.next_seq,
        "tokens": [
            request_tokens(context, session.config),
            request_tokens(resulting_context(context, replacements), config_after(session.config, replacements)),
        ],
        "items": items,
        "amended": [{"seq": seq, "row": compiler.lines[seq].decode()} for seq in sorted(rows.amended)],
    }
    if begun:
        record["begun"] = [node.seq for _change, node in begun]
    if session.is_live and rows.amended:
        record["deferred"] = [{"seq": seq, "row": line.decode()} for seq, line in rows.amended.items()]
        rows.amended = {}
    rows.add_record(PLAN_RECORD, record | session.config.recorded_rates)
    return rows


def compile_job(session: Session, job: Job, time: int) -> Rows:
    return compile_plan(session, what_remains(job.plan, session.context), time, already_written(job.plan, session))


def _item(effect: str, first: int, last: int, messages: int, seq: int) -> Json:
    return {"effect": effect, "first": first, "last": last, "messages": messages, "seq": seq}


class _Compiler:
    def __init__(self, session: Session, replacements: Sequence[Replacement], rows: Rows) -> None:
        self._session, self._replacements, self._rows = session, replacements, rows
        reused = [
            replacement.hidden[0].seq
            for replacement in replacements
            if not replacement.is_appendable or replacement.message["role"] == "tool"
        ]
        patches = [row for seq in reused for row in session.patch_rows.get(seq, ())]
        self.lines = fetch_lines(session, [*reused, *patches])

    def write(self) -> dict[int, int]:
        """Returns, by each replacement's first hidden seq, the seq of the message that it leaves."""
        results = [replacement for replacement in self._replacements if replacement.message["role"] == "tool"]
        silent = [replacement for replacement in self._replacements if replacement.is_silent]
        others = [
            replacement
            for replacement in self._replacements
            if replacement.message["role"] != "tool" and not replacement.is_silent
        ]
        seqs = {replacement.hidden[0].seq: self._write(replacement) for replacement in others}
        # The rest can be written only inside a turn, which DSH's chat shows: so one turn for them all.
        lifecycle = self._session.lifecycle
        own_turn = {}
        if (results or silent) and lifecycle.turn is None:
            own_turn = {"turn": lifecycle.last_turn + 1}
            self._rows.add("turn/start", own_turn)
        seqs |= {replacement.hidden[0].seq: self._write(replacement) for replacement in results}
        if silent:
            at = {**own_turn, "step": 1}
            self._rows.add("step/start", at)
            seqs |= {replacement.hidden[0].seq: self._write(replacement, at) for replacement in silent}
            self._rows.add("step/end", at)
        if own_turn:
            self._keep_todo_list()
            self._rows.add("turn/end", {**own_turn, "reason": {"kind": "completed"}})
        return seqs

    def _keep_todo_list(self) -> None:
        """DSH clears the list at the start of any turn, ours included."""
        if self._session.timeline.todo_turn == self._session.lifecycle.last_turn:
            self._rows.add("todo/write", self._session.config.modes["todo/write"])

    def _write(self, replacement: Replacement, at: Json | None = None) -> int:
        if not replacement.is_appendable:
            return self._amend(replacement)
        if isinstance(replacement.change, Summarise):
            return self._checkpoint(replacement, *replacement.change.writer)
        self._rows.add("compaction/prune", _price(replacement))
        if replacement.message["role"] == "tool":  # a result keeps the rest of its old row's data
            at = loads(self.lines[replacement.hidden[0].seq])["data"]
        return self._replace(replacement, at or {})

    def _checkpoint(self, replacement: Replacement, provider: str, model: str) -> int:
        owner = {"compactionId": replacement.message["source"]["compactionId"]}
        bracket = {**owner, "turn": self._session.lifecycle.turn}
        start = self._rows.add("compaction/start", bracket)
        summary = {"summary": replacement.message["content"], "provider": provider, "model": model}
        priced = self._rows.add("compaction/summary", {**owner, **summary, **_price(replacement)})
        seq = self._replace(replacement, {}, start, priced)
        self._rows.add("compaction/end", bracket)
        return seq

    def _replace(self, replacement: Replacement, at: Json, *also_cited: int) -> int:
        seqs = [node.seq for node in replacement.hidden]
        span = {"op": "replace", "startSeq": seqs[0], "endSeq": seqs[-1]}
        envelope: Json = {"surfaceOp": span, "sourceEventSeqs": [*also_cited, *seqs]}
        typed_at = self._session.timeline.last_typed_at
        if typed_at and replacement.message["source"]["kind"] == "user":
            envelope["time"] = typed_at  # DSH's sidebar would take an edited prompt for a new one
        return self._rows.add_message(replacement.message, at, **envelope)

    def _amend(self, replacement: Replacement) -> int:
        (node,) = replacement.hidden
        row = loads(self.lines[node.seq])
        if node.role == "user":
            row["data"] = replacement.message
        else:
            row["data"]["message"] = replacement.message
        if node.role == "assistant":
            row["data"]["stream"] = []  # its deltas repeat the old text
        self._rows.amend(row)
        content = replacement.message["content"]
        edited = [index for index, block in enumerate(content) if node.content[index : index + 1] != [block]]
        for seq in self._session.patch_rows.get(node.seq, ()):
            record = loads(self._rows.amended.get(seq) or self.lines[seq])
            data = dsh_curate.without_targets(record["data"], node, edited)
            if data != record["data"]:
                self._rows.amend({**record, "data": data})
        return node.seq


def _price(replacement: Replacement) -> Json:
    """What tells DSH's context meter how much the replacement hides."""
    seqs = [node.seq for node in replacement.hidden]
    return {
        "shadowedRange": {"start": seqs[0], "end": seqs[-1]},
        "shadowedSeqs": seqs,
        "shadowedTokenCount": dsh_tokens(replacement.hidden),
    }
