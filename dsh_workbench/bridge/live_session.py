"""One session that DSH has open: what to append to it, and what to send in place of each request."""

from collections.abc import Sequence

import msgspec

from dsh_workbench.engines.assembly.applied import applied_to, pin
from dsh_workbench.engines.assembly.assembler import Assembler
from dsh_workbench.engines.assembly.builtins import DEFAULT
from dsh_workbench.engines.assembly.dsh_prompt_assembler import AssemblerPlugin
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.jsontext import Json, loads
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import FORMAT, Log
from dsh_workbench.engines.history.filter import surviving
from dsh_workbench.engines.log.commit import checked
from dsh_workbench.engines.log.follower import Follower
from dsh_workbench.engines.log.requests import Recorder
from dsh_workbench.engines.log.rules import check_sendable
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.events import REQUEST_RECORD
from dsh_workbench.engines.plans.changes import fingerprint
from dsh_workbench.engines.plans.compile import compile_job
from dsh_workbench.engines.plans.projection import Projector
from dsh_workbench.engines.plans.queue import Queue, inherit_jobs
from dsh_workbench.engines.strategy.assembly_input import AssemblyInput, is_role_play
from dsh_workbench.engines.strategy.diagnostics import require_no_error
from dsh_workbench.engines.strategy.format import Strategy


class LiveSession:
    def __init__(self, env: Environment, log: Log) -> None:
        if log.named_format < FORMAT:
            raise Refusal(
                "old-format",
                phrase(
                    "This DSH writes format {format}, on which strategies and changes cannot run.",
                    format=log.named_format,
                ),
                phrase("Upgrade DSH to 0.2 or later, or turn the strategy off and cancel what is queued."),
            )
        self._env, self._queue = env, Queue(log)
        self._follower, self._projector = Follower(log), Projector()
        self._assembler, self._recorder = Assembler(), Recorder()
        self._plugin_has: set[str] = set()

    def catch_up(self, seq: int) -> Session:
        session = self._follower.catch_up()
        self._projector.follow(self._follower.new_lines)
        if session.next_seq < seq:
            raise Refusal(
                "behind", phrase("DSH has not written all of this session to its log."), phrase("Send again.")
            )
        inherit_jobs(session)
        pin(session)
        return session

    def rows_to_append(self, seq: int) -> list[Json]:
        return [loads(line) for line in rows_to_append(self.catch_up(seq), self._queue, self._env.now())]

    def rewrite(self, seq: int, ids: Sequence[str | None], purpose: str | None, can_record: bool = True) -> Json:
        """The layout names each message by its index in DSH's own request, or by the key of one that we send."""
        live = self.catch_up(seq)
        projection = self._projector.project(live, self._queue.waiting())
        self._queue.report(projection.failures)
        session, strategy = projection.session, self._strategy(live)
        index_of = {message_id: index for index, message_id in enumerate(ids)}
        extra: Json = {"purpose": purpose} if purpose else {}
        if purpose:
            nodes = self._for_compaction(live, session, strategy, index_of)
        elif strategy:
            inputs = AssemblyInput.of_open_step(session, self._env.now())
            if inputs.error:  # with its own way out: no change to the strategy would help
                raise inputs.error
            assembly = self._assembler.assemble(strategy, inputs)
            require_no_error(assembly.diagnostics)
            if assembly.snapshots and not can_record:
                cause = phrase("This DSH takes no records from the bridge, and a rule with snapshots needs them.")
                raise Refusal(
                    "unsupported", cause, phrase("Give that rule another lifetime, or upgrade dsh-workbench.")
                )
            nodes = assembly.nodes
            extra = {"strategy": strategy.name, "snapshots": msgspec.to_builtins(assembly.snapshots)}
        else:
            nodes = [node for node in session.context if node.content or node.role == "tool"]
        check_sendable(nodes, session.config.system_in_history and not purpose)

        as_logged = projection.as_logged()
        in_dsh = {node.seq: node.message["id"] for node in live.context}
        keys, record = self._recorder.record(live.requests, nodes, as_logged, extra)
        layout: list[int | str] = []
        messages: Json = {}
        for key, node in zip(keys, nodes, strict=True):
            if isinstance(key, int) and key in in_dsh and key not in live.overlay and in_dsh[key] in index_of:
                layout.append(index_of[in_dsh[key]])
            else:
                layout.append(name := f"{key}:{fingerprint([node])}" if isinstance(key, int) else key)
                messages[name] = node.message
        known = set(in_dsh.values())
        layout += [index for index, message_id in enumerate(ids) if message_id not in known]  # such as an instruction
        if not strategy and layout == list(range(len(ids))):
            return {}
        unsent = {key: message for key, message in messages.items() if key not in self._plugin_has}
        self._plugin_has = set(messages)
        return {"layout": layout, "messages": unsent, "record": {"type": REQUEST_RECORD, "data": record}}

    def _strategy(self, session: Session) -> Strategy | None:
        if not (applied := applied_to(session)):
            return DEFAULT if is_role_play(session) else None
        plugin = AssemblerPlugin(session.log.home)
        if plugin.has_library:
            plugin.require_inactive(session.id)
        return applied.strategy

    def _for_compaction(
        self, live: Session, session: Session, strategy: Strategy | None, asked: dict[str | None, int]
    ) -> list[ContextMessage]:
        """The span that DSH wants summarised, as queued changes and the filter leave it. Rules add nothing to it."""
        context = [node for node in session.context if node.content or node.role == "tool"]
        position_of = {node.message["id"]: position for position, node in enumerate(context)}
        real = [node.message["id"] for node in live.context if node.role != "system"]
        inside = [index for index, message_id in enumerate(real) if message_id in asked]
        if not inside:
            return context[:1]
        # The nearest messages outside the span that both contexts hold bound it in ours.
        before = (position_of[i] + 1 for i in reversed(real[: inside[0]]) if i in position_of)
        after = (position_of[i] for i in real[inside[-1] + 1 :] if i in position_of)
        head = context[:1] if context[0].role == "system" else []
        start, stop = next(before, len(head)), next(after, len(context))
        span = context[start:stop]
        if strategy:
            span = surviving(self._assembler.filter_for(strategy).decide(context)[start:stop])
        if not session.config.prompt.is_sectioned:
            return [*head, *span]
        # Sections add up, so every update that DSH sends stays, inside the span or not.
        results = {node.seq: node for node in span}
        return [
            node if node.role == "system" else results[node.seq]
            for node in context
            if (node.message["id"] in asked if node.role == "system" else node.seq in results)
        ]


def rows_to_append(session: Session, queue: Queue, now: int) -> list[bytes]:
    """The next job's rows. From the first job that appending cannot do, the rest stay in force unwritten."""
    for job in queue.waiting():
        if job.plan.id in session.history.plan_ids:
            if not session.overlay:  # otherwise it stays, so that someone writes the deferred rows
                queue.remove(job)
            continue
        if not job.is_appendable:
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
