"""What differs between DSH's releases. To teach the workbench a new release, change this file.

DSH adds rows and sources without changing its format number. What is not listed here is unknown, not damaged.
"""

from typing import NamedTuple

from dsh_workbench.engines.base.errors import Phrase, phrase


class RowType(NamedTuple):
    is_carried: bool = False
    """Whether a branch gets the latest row of this type."""
    left_behind: Phrase | None = None
    """What a branch lacks, if its parent has such rows."""


_PLAIN, _CARRIED = RowType(), RowType(is_carried=True)


def _plain(family: str, names: str) -> dict[str, RowType]:
    return {f"{family}/{name}": _PLAIN for name in names.split()}


ROW_TYPES: dict[str, RowType] = {
    # Every release that writes format 4.
    **_plain("agent", "inbox/spliced"),
    **_plain("approval", "asked decided"),
    **_plain("assistant", "attempt message"),
    **_plain("command", "run done"),
    **_plain("compaction", "start summary prune end"),
    **_plain("deliverables", "presented"),
    **_plain("developer", "message"),
    **_plain("feedback", "message-put message-delete record"),
    **_plain("goal", "change"),
    **_plain("hook", "invoked result"),
    **_plain("image", "offload"),
    **_plain("job", "registered settled"),
    **_plain("llm", "retry retry-started"),
    **_plain("request", "header context"),
    **_plain("session", "end-seed title title-llm-request"),
    **_plain("session-log-deepseek", "delivery-accepted"),
    **_plain("step", "start end"),
    **_plain("subagent", "descriptor"),
    **_plain("system", "message"),
    **_plain("team", "task message/queued message/delivered"),
    **_plain("tool", "call result ptc-dispatch-start ptc-dispatch"),
    **_plain("tool-workflow", "run-start run-end agent-start agent-end"),
    **_plain("turn", "start end"),
    **_plain("user", "message"),
    **_plain("web", "deepseek-search-llm-request"),
    **_plain("workspace", "changes"),
    "agent-preset/selected": _CARRIED,
    "approval/policy": _CARRIED,
    "model/selection": _CARRIED,
    "permission/preset": _CARRIED,
    "plan/mode": _CARRIED,
    "sandbox/mode": _CARRIED,
    "subagent/model-selection-policy": _CARRIED,
    "todo/write": _CARRIED,
    "working-directory/change": _CARRIED,
    "schedule/change": RowType(left_behind=phrase("schedules, which go on firing in the original")),
    "subagent/catalog": RowType(left_behind=phrase("subagents")),
    "team/member": RowType(left_behind=phrase("team members")),
    # 0.2.2 and 0.2.3.
    "workspace-root/change": _CARRIED,  # the write boundary
    "team/mode": _CARRIED,
    "action-cards/decision": RowType(left_behind=phrase("decisions on action cards")),
    "agent/retry": _PLAIN,
    "subagent-name/bound": _PLAIN,
    # 0.4.
    "environment/change": _CARRIED,
}

DIRECTORY_ROWS = ("workspace-root/change", "working-directory/change")
"""Rows that move a session's directory. A release that writes the first ignores the second."""

HEADER_MEMBERS = {"type": str, "version": int, "id": str, "createdAt": int, "isSeeded": bool, "delegationDepth": int}
OPTIONAL_HEADER_MEMBERS = {"cwd": str, "parentSession": str, "origin": str, "agentPreset": str}
ENVELOPE_MEMBERS = frozenset(("type", "seq", "time", "data", "surfaceOp", "sourceEventSeqs", "ignorable"))

BLOCK_TYPES: dict[str, tuple[str, ...]] = {
    "text": ("text",),
    "reasoning": ("text",),
    "tool-call": ("id", "name", "arguments"),
    "image": (),
    "file": (),
    "tool-addition": (),
    "tool-removal": (),
}
"""Each type of block, with its members that must be strings."""

PERSON_SOURCES = frozenset(("user", "user-question-reply", "im"))
"""A person's own words: typed, given as an answer, or relayed from a chat channel."""

_FORMAT_3_PLUGINS = (
    "agent-instructions agent-message coordinator cordis-host-runner goal hooks-claude-code hooks-codex "
    "model-selection plan-mode repeat-tool-reminder schedule session-reference skill-catalog skill-invocation "
    "subagent-report subagent-settled team-message time-context tmux-context tool-cordis tool-goal tool-jobs "
    "user-approval webhook"
)
_ADDED_WITH_FORMAT_4 = (
    "compact-basic compact-checkpoint model ptc-mode runtime-context system-prompt tool tool-registry working-directory"
)
_ADDED_AFTER_0_2_1 = (
    "action-cards cua-activity cua-held-inputs cua-inputs-released plugin-reference retry timeline-priority "
    "todo-reminder"
)
FORMAT_3_PLUGINS = frozenset(_FORMAT_3_PLUGINS.split())
"""DSH's own plugins, whose names became source kinds in format 4."""
SOURCES = PERSON_SOURCES.union(FORMAT_3_PLUGINS, _ADDED_WITH_FORMAT_4.split(), _ADDED_AFTER_0_2_1.split())

EXPORTS = {
    "appendPluginRecord": ["@deepseek-ai/dsh-session", "@deepseek-ai/dsh-session-store"],
    "KNOWN_SESSION_EVENT_TYPES": ["@deepseek-ai/dsh-session", "@deepseek-ai/dsh-session-store"],
    "SESSION_FORMAT_VERSION": ["@deepseek-ai/dsh-session", "@deepseek-ai/dsh-session-store"],
    "getDshRuntimeVersion": ["@deepseek-ai/dsh-app-boot"],
}
"""What the bridge imports from DSH, and the packages that may hold each."""


def is_plugin_name(name: str) -> bool:
    """DSH never gives such a name to a row type or a source of its own."""
    return name.startswith("plugin:")


def is_known_source(kind: str) -> bool:
    return kind in SOURCES or is_plugin_name(kind)
