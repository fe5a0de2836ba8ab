"""The strategy being worked on for one session, shared by the library, assembly and history screens."""

import re
from collections import deque
from contextlib import suppress
from itertools import count
from threading import Lock
from typing import Any

import msgspec

from dsh_workbench.engines.assembly.applied import Applied, applied_to
from dsh_workbench.engines.assembly.builtins import DEFAULT, text_rule
from dsh_workbench.engines.assembly.library import Library, Saved, stored_strategy
from dsh_workbench.engines.assembly.preview import Previewer
from dsh_workbench.engines.assembly.sources import SOURCES, with_character
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.files import load_record, remove, save_record
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.history.policy import ContentTypes, Fragment, Policy
from dsh_workbench.engines.log.session import Session
from dsh_workbench.engines.strategy.assembly_input import is_role_play
from dsh_workbench.engines.strategy.format import TEXT_KIND, Layout, Rule, Strategy


class _Unsaved(msgspec.Struct, rename="camel"):
    library_id: str
    opened: Json
    strategy: Json


class StrategyDraft:
    def __init__(self, env: Environment, session: Session) -> None:
        self.library, self.previewer = Library(env), Previewer()
        self.trial_input = ""
        self.applied: Applied | None = None
        self.problem: Refusal | None = None
        """Why the applied strategy or the unsaved one could not be read."""
        self._path = env.data_folder / "drafts" / f"{session.log.key}.strategy.json"
        self._undo_stack: deque[Strategy] = deque(maxlen=200)
        self._typing_in: object = None
        self.opened = Saved("builtin-native", DEFAULT)
        """The saved strategy that `strategy` started from."""
        self.reload_applied(session)
        if self.applied:
            self.opened = Saved(self.applied.library_id or "", self.applied.strategy)
        self.strategy = self.opened.strategy
        try:
            if unsaved := load_record(self._path, _Unsaved):
                self.opened = Saved(unsaved.library_id, stored_strategy(self._path, unsaved.opened))
                self.strategy = stored_strategy(self._path, unsaved.strategy)
        except Refusal as refusal:
            self.problem = refusal
            if not refusal.is_about_access:
                with suppress(OSError):
                    self._path.replace(self._path.with_suffix(".unreadable"))
        self._save_lock, self._last_saved = Lock(), (self.opened, self.strategy)

    @property
    def strategy(self) -> Strategy:
        """The strategy as it runs on this session: in role-play, with the interlude's rules added."""
        return self._with_interlude_rules(self._strategy)

    @strategy.setter
    def strategy(self, strategy: Strategy) -> None:
        self._strategy = strategy

    def _with_interlude_rules(self, strategy: Strategy) -> Strategy:
        return with_character(strategy) if self._is_role_play else strategy

    @property
    def is_unsaved(self) -> bool:
        return self.strategy != self._with_interlude_rules(self.opened.strategy)

    @property
    def is_in_force(self) -> bool:
        return self.strategy == self._with_interlude_rules(self.applied.strategy if self.applied else DEFAULT)

    @property
    def policy(self) -> Policy:
        return self.strategy.history_policy or Policy.keeping_everything(not self.strategy.is_standard)

    @property
    def content_types(self) -> ContentTypes:
        """The content types in effect. In a standard strategy, the format's default keeps all three."""
        types = self.policy.content_types
        return ContentTypes(reasoning=True) if self.strategy.is_standard and types == ContentTypes() else types

    def reload_applied(self, session: Session) -> None:
        """Reads again which strategy is applied, and whether the session is role-play."""
        self._is_role_play = is_role_play(session)
        try:
            self.applied = applied_to(session)
        except Refusal as refusal:
            self.applied, self.problem = None, refusal

    def open(self, saved: Saved) -> None:
        self.opened, self.strategy, self._typing_in = saved, saved.strategy, None
        self._undo_stack.clear()

    def open_applied(self) -> None:
        if self.applied:
            self.open(Saved(self.applied.library_id or "", self.applied.strategy))

    def follow_rename(self, old: Saved, new: Saved) -> None:
        if self.opened == old:
            self.opened, self.strategy = new, self.strategy.changed(name=new.strategy.name)

    def save(self) -> Saved:
        if self.is_unsaved or self.library.get(self.opened.id) is None:
            self.opened = self.library.save(self.opened, self.strategy)
            self.strategy = self.opened.strategy
        return self.opened

    def save_draft(self) -> None:
        """Writes the unsaved changes to the draft's file. Safe to call from any thread."""
        with self._save_lock:
            opened, strategy = self.opened, self.strategy
            state = opened, strategy
            if state == self._last_saved:
                return
            if strategy != self._with_interlude_rules(opened.strategy):
                save_record(self._path, _Unsaved(opened.id, opened.strategy.as_json(), strategy.as_json()))
            else:
                remove(self._path)
            self._last_saved = state

    def undo(self) -> None:
        if not self._undo_stack:
            raise Refusal(Code.NOTHING_TO_UNDO, phrase("No change to this strategy to undo."))
        # The name is the library's: saving or renaming may have changed it since.
        self.strategy, self._typing_in = self._undo_stack.pop().changed(name=self.strategy.name), None

    def toggle_standard(self) -> None:
        to_standard, policy = not self.strategy.is_standard, self.strategy.history_policy
        if policy and self.content_types == ContentTypes(reasoning=True):  # keep it meaning “keep everything”
            policy = policy.changed(content_types=ContentTypes(reasoning=not to_standard))
        self._change(backend="native" if to_standard else "core", history_policy=policy)

    def addable_kinds(self) -> list[str]:
        present = {rule.kind for rule in self.strategy.rules}
        kinds = [kind for kind in SOURCES if kind != "custom" and not kind.startswith("interlude.")]
        repeatable = [kind for kind in kinds if SOURCES[kind].is_text]
        absent = [kind for kind in kinds if kind not in present and not SOURCES[kind].is_text]
        return repeatable + absent

    def set_layout(self, layout: Layout) -> None:
        self._change(layout=layout)

    def add_rule(self, kind: str, index: int) -> None:
        rules = self.strategy.rules
        stem = re.split("[.:/]", kind)[-1][:70] or "rule"
        names = (stem if number == 1 else f"{stem}-{number}" for number in count(1))
        rule_id = next(name for name in names if all(rule.id != name for rule in rules))
        if not SOURCES[kind].is_text:
            rule = Rule(id=rule_id, kind=kind)
        elif any(rule.kind == "history" for rule in rules[:index]):
            rule = text_rule(rule_id, "", kind=kind, role="user", delivery="pre-step")
        else:
            rule = text_rule(rule_id, "", kind=kind, role="system")
        self._change(rules=[*rules[:index], rule, *rules[index:]])

    def remove_rule(self, index: int) -> None:
        if self._is_role_play and self.strategy.rules[index].kind.startswith("interlude."):
            raise Refusal(
                Code.READ_ONLY, phrase("A role-play session always has this rule."), phrase("Switch it off instead.")
            )
        self._change(rules=[rule for at, rule in enumerate(self.strategy.rules) if at != index])

    def move_rule(self, index: int, by: int) -> int:
        rules = list(self.strategy.rules)
        target = max(0, min(index + by, len(rules) - 1))
        rules.insert(target, rules.pop(index))
        self._change(rules=rules)
        return target

    def change_rule(self, index: int, **fields: Any) -> None:
        rules = list(self.strategy.rules)
        if fields.keys() - {"enabled", "name"}:
            self.require_adjustable(rules[index])
        rules[index] = rules[index].changed(**fields)
        self._change(typing_in=rules[index].id if "text" in fields else None, rules=rules)

    def cycle_rule(self, index: int, field: str) -> None:
        rule = self.strategy.rules[index]
        roles = ["system", "user", "assistant"]
        if rule.kind != TEXT_KIND:
            roles.append("preserve")
        values = {"role": roles, "lifetime": ["request", "snapshot"], "delivery": ["context", "pre-step"]}[field]
        current = getattr(rule, field) or "context"  # only a delivery can be unset
        following = values[(values.index(current) + 1) % len(values)]
        self.change_rule(index, **{field: following})

    def require_adjustable(self, rule: Rule) -> None:
        if rule.kind in SOURCES and SOURCES[rule.kind].blocks is None:
            raise Refusal(Code.READ_ONLY, phrase("This module is DSH's own: it can only be moved or switched off."))

    def require_text(self, rule: Rule) -> None:
        self.require_adjustable(rule)
        source = SOURCES.get(rule.kind)
        if source and not (source.is_text or rule.input_mode or rule.kind == "phi"):
            raise Refusal(Code.READ_ONLY, phrase("This rule has no text of its own."), source.comes_from)

    def toggle_filter(self) -> None:
        self._change(history_policy=self.policy.changed(enabled=not self.policy.enabled))

    def toggle_source(self, kind: str) -> None:
        sources = self.policy.with_source(kind, kind in self.policy.excluded_kinds).sources
        self._change_policy(kind in ("user", "model"), sources=sources)

    def toggle_content(self, kind: str) -> None:
        types = self.content_types
        self._change_policy(True, content_types=types.changed(**{kind: not getattr(types, kind)}))

    def put_fragment(self, old: Fragment | None, new: Fragment | None) -> None:
        """Replaces `old` with `new`. Without `old` that adds a fragment, and without `new` it removes one."""
        fragments = [new if fragment == old else fragment for fragment in self.policy.fragments]
        if not old:
            fragments.append(new)
        self._change_policy(True, fragments=[fragment for fragment in fragments if fragment])

    def _change_policy(self, needs_advanced: bool, **fields: Any) -> None:
        """Choosing something to filter switches the filter on, and makes the strategy advanced if it must be."""
        backend = self.strategy.backend
        if needs_advanced and self.strategy.is_standard:
            backend, fields = "core", {"content_types": self.content_types, **fields}
        self._change(history_policy=self.policy.changed(enabled=True, **fields), backend=backend)

    def _change(self, typing_in: object = None, **fields: Any) -> None:
        """A run of keystrokes in one text is one step to undo."""
        changed = self.strategy.changed(**fields)
        if changed != self.strategy:
            if typing_in is None or typing_in != self._typing_in:
                self._undo_stack.append(self.strategy)
            self.strategy, self._typing_in = changed, typing_in
