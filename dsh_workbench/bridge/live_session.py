"""One session that DSH has open: the queued jobs' rows to append to it, and what to send in place of each request."""

from collections.abc import Iterable, Sequence

import msgspec

from dsh_workbench.bridge.protocol import Answer, GetRequest
from dsh_workbench.engines.assembly.applied import applied_to, pin
from dsh_workbench.engines.assembly.dsh_prompt_assembler import AssemblerPlugin
from dsh_workbench.engines.assembly.next_request import NextRequest, RequestBuilder, strategy_for
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import FORMAT, Log
from dsh_workbench.engines.history.filter import surviving
from dsh_workbench.engines.log.commit import checked
from dsh_workbench.engines.log.follower import Follower
from dsh_workbench.engines.log.requests import Key, Recorder
from dsh_workbench.engines.log.rules import check_sendable
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import REQUEST_RECORD
from dsh_workbench.engines.messages.fingerprint import fingerprint
from dsh_workbench.engines.messages.types import Message
from dsh_workbench.engines.plans.compile import compile_job
from dsh_workbench.engines.plans.queue import Queue, inherit_jobs
from dsh_workbench.engines.strategy.format import Strategy


class LiveSession:
    def __init__(self, env: Environment, log: Log) -> None:
        if log.named_format < FORMAT:
            raise Refusal(
                Code.OLD_FORMAT,
                phrase(
                    "This DSH writes format {format}, on which strategies and changes cannot run.",
                    format=log.named_format,
                ),
                phrase("Upgrade DSH to 0.2 or later, or turn the strategy off and cancel what is queued."),
            )
        self._env, self._queue = env, Queue(log)
        self._follower, self._builder, self._recorder = Follower(log), RequestBuilder(), Recorder()
        self._plugin_has: set[str] = set()
        """The keys of the last answer's messages, which the plugin still has."""

    def catch_up(self, seq: int) -> Session:
        session = self._follower.catch_up()
        self._builder.projector.follow(self._follower.new_lines)
        if session.next_seq < seq:
            raise Refusal(
                Code.BEHIND, phrase("DSH has not written all of this session to its log."), phrase("Send again.")
            )
        inherit_jobs(session)
        pin(session)
        return session

    def rows_to_append(self, seq: int) -> list[Json]:
        return [loads(line) for line in rows_to_append(self.catch_up(seq), self._queue, self._env.now())]

    def rewrite(self, question: GetRequest) -> Answer:
        live = self.catch_up(question.seq)
        strategy, purpose = strategy_for(live), question.purpose
        _require_plugin_inactive(live)
        # No rule adds anything to DSH's request for a summary.
        request = self._builder.build(live, self._env.now(), self._queue.waiting(), None if purpose else strategy)
        self._queue.report(request.failed_jobs)
        index_of = {message_id: index for index, message_id in enumerate(question.ids)}
        if purpose:
            nodes = self._for_compaction(live, request.session, strategy, index_of)
            about: Json = {"purpose": purpose}
        else:
            nodes, about = request.nodes, _checked_assembly(request, question.can_record)
        check_sendable(nodes, request.session.config.system_in_history and not purpose)

        as_logged = {node.seq: node.message for node in request.base.context if node.seq not in request.base.overlay}
        keys, record = self._recorder.record(live.requests, nodes, as_logged, about)
        layout, messages = _layout(live, zip(keys, nodes, strict=True), question.ids, index_of)
        if not strategy and layout == list(range(len(question.ids))):
            return {}
        unsent = {key: message for key, message in messages.items() if key not in self._plugin_has}
        self._plugin_has = set(messages)
        return {"layout": layout, "messages": unsent, "record": {"type": REQUEST_RECORD, "data": record}}

    def _for_compaction(
        self, live: Session, session: Session, strategy: Strategy | None, asked: dict[str | None, int]
    ) -> list[ContextMessage]:
        """The span that DSH wants summarised, as queued changes and the filter leave it. Rules add nothing to it."""
        context = [node for node in session.context if node.is_sendable]
        position_of = {node.message["id"]: position for position, node in enumerate(context)}
        logged_ids = [node.message["id"] for node in live.context if node.role != "system"]
        inside = [index for index, message_id in enumerate(logged_ids) if message_id in asked]
        if not inside:
            return context[:1]
        # Our span is bounded by the nearest messages outside DSH's span that both contexts hold.
        earlier_ids, later_ids = logged_ids[: inside[0]], logged_ids[inside[-1] + 1 :]
        before = (position_of[message_id] + 1 for message_id in reversed(earlier_ids) if message_id in position_of)
        after = (position_of[message_id] for message_id in later_ids if message_id in position_of)
        head = context[:1] if context[0].role == "system" else []
        start, stop = next(before, len(head)), next(after, len(context))
        span = context[start:stop]
        if strategy:
            span = surviving(self._builder.assembler.filter_for(strategy).decide(context)[start:stop])
        if not session.config.prompt.is_sectioned:
            return [*head, *span]
        # Sections add up, so every update that DSH sends stays, inside the span or not.
        filtered = {node.seq: node for node in span}
        nodes = []
        for node in context:
            if node.role == "system":
                if node.message["id"] in asked:
                    nodes.append(node)
            elif node.seq in filtered:
                nodes.append(filtered[node.seq])
        return nodes


def _require_plugin_inactive(session: Session) -> None:
    """dsh-prompt-assembler must not run its strategy on top of ours."""
    plugin = AssemblerPlugin(session.log.home)
    if plugin.has_library and applied_to(session):
        plugin.require_inactive(session.id)


def _checked_assembly(request: NextRequest, can_record: bool) -> Json:
    """What the request's record says of its strategy. Refuses an assembly that cannot be sent."""
    if not (request.strategy and request.assembly):
        return {}
    if request.assembly.character_error:  # it has its own way out: no change to the strategy would help
        raise request.assembly.character_error
    request.assembly.require_no_error()
    if request.assembly.snapshots and not can_record:
        cause = phrase("This DSH takes no records from the bridge, and a rule with snapshots needs them.")
        raise Refusal(Code.UNSUPPORTED, cause, phrase("Give that rule another lifetime, or upgrade dsh-workbench."))
    return {"strategy": request.strategy.name, "snapshots": msgspec.to_builtins(request.assembly.snapshots)}


def _layout(
    live: Session,
    keyed: Iterable[tuple[Key, ContextMessage]],
    ids: Sequence[str | None],
    index_of: dict[str | None, int],
) -> tuple[list[int | str], dict[str, Message]]:
    """Names each message by its index in DSH's request where that has it unchanged, and otherwise by a key."""
    id_of = {node.seq: node.message["id"] for node in live.context}
    layout: list[int | str] = []
    messages: dict[str, Message] = {}
    for key, node in keyed:
        if isinstance(key, int) and key in id_of and key not in live.overlay and id_of[key] in index_of:
            layout.append(index_of[id_of[key]])
        else:
            name = f"{key}:{fingerprint([node])}" if isinstance(key, int) else key
            layout.append(name)
            messages[name] = node.message
    # DSH's request can also hold what is in no log, such as the instruction to summarise.
    logged = set(id_of.values())
    layout += [index for index, message_id in enumerate(ids) if message_id not in logged]
    return layout, messages


def rows_to_append(session: Session, queue: Queue, now: int) -> list[bytes]:
    """The rows of the next queued job. Stops at a job that cannot be appended: it and later ones apply unwritten."""
    for job in queue.waiting():
        if job.plan.id in session.history.plan_ids:
            if not session.overlay:  # otherwise it stays queued until `flush_queue` writes the deferred rows
                queue.remove(job)
            continue
        if not job.bridge_can_write:
            break
        try:
            rows = compile_job(session, job, now)
            checked(session, rows)
        except Refusal as refusal:
            queue.report([(job, refusal)])
            continue
        if rows.appended:
            return rows.appended
        queue.remove(job)
    return []
