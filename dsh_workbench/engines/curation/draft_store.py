"""Keeps a session's draft on disk, and carries it over to the session as it is now."""

from contextlib import suppress
from pathlib import Path
from threading import Lock

import msgspec

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import load_record, remove, save_record
from dsh_workbench.engines.curation.draft import Draft, LostMark, Marks, Summary
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Log
from dsh_workbench.engines.messages.context import ContextMessage
from dsh_workbench.engines.messages.describe import full_text, one_line
from dsh_workbench.engines.messages.fingerprint import fingerprint


class _Stored(msgspec.Struct, frozen=True):
    marks: Marks
    messages: dict[int, tuple[str, str]]
    """The fingerprint and first words of each marked message."""
    summaries: dict[str, Summary]
    lost: list[LostMark]


class DraftStore:
    """Each window saves a file of its own, and the next to open merges them, so that none overwrites another's."""

    def __init__(self, env: Environment, log: Log) -> None:
        self._folder = env.data_folder / "drafts" / log.key
        self._path = self._folder / f"{env.new_id()}.json"
        self._merged: dict[Path, int] = {}
        self._saving = Lock()
        self._described: dict[int, tuple[ContextMessage, tuple[str, str]]] = {}

    def load(self, outline: Outline) -> tuple[Draft, list[Refusal]]:
        """Also returns why any saved draft is missing from it."""
        draft, troubles = Draft(outline), []
        with suppress(OSError):
            for changed_at, path in sorted((path.stat().st_mtime_ns, path) for path in self._folder.glob("*.json")):
                try:
                    if stored := load_record(path, _Stored):
                        draft = _merge(draft, self._fit(stored, outline))
                        self._merged[path] = changed_at
                except Refusal as refusal:
                    troubles.append(self._leave(refusal) if refusal.is_about_access else self._set_aside(path))
        return draft, troubles

    @staticmethod
    def _leave(refusal: Refusal) -> Refusal:
        cause = phrase("A saved draft could not be opened just now: {reason}", reason=refusal.cause)
        return Refusal(Code.UNREADABLE, cause, phrase("It is kept, and comes back when you next open the session."))

    @staticmethod
    def _set_aside(path: Path) -> Refusal:
        moved = path.replace(path.with_suffix(".unreadable"))
        return Refusal(
            Code.UNREADABLE, phrase("The saved draft could not be read. It was moved to {path}.", path=moved)
        )

    def carry_over(self, draft: Draft, outline: Outline) -> Draft:
        fitted = self._fit(self._stored(draft), outline)
        fitted.inherit_history(draft)
        return fitted

    def save(self, draft: Draft) -> None:
        """Safe to call from any thread: the last call to finish writes the newest marks."""
        with self._saving, refusing_os_errors(Code.WRITE_FAILED, self._path, phrase("Check the folder's permissions.")):
            if draft.is_blank:
                remove(self._path)
            else:
                save_record(self._path, self._stored(draft))
            while self._merged:
                path, changed_at = self._merged.popitem()
                with suppress(FileNotFoundError):
                    if path.stat().st_mtime_ns == changed_at:  # otherwise another window has added to it
                        remove(path)

    def _stored(self, draft: Draft) -> _Stored:
        marks, outline = draft.marks, draft.outline
        messages = {
            seq: self._describe(outline.nodes[outline.position_of[seq]]) for seq in {*marks.by_seq, *marks.edits}
        }
        return _Stored(marks, messages, draft.summaries.copy(), draft.lost[:])

    def _describe(self, node: ContextMessage) -> tuple[str, str]:
        if node.seq not in self._described or self._described[node.seq][0] is not node:
            self._described[node.seq] = node, (fingerprint([node]), one_line(full_text(node), 60))
        return self._described[node.seq][1]

    def _fit(self, stored: _Stored, outline: Outline) -> Draft:
        """The draft for `outline`. A mark or edit whose message has gone or changed becomes a lost mark."""
        marks = stored.marks
        alive = {
            seq
            for seq, (expected, _) in stored.messages.items()
            if seq in outline.position_of and self._describe(outline.nodes[outline.position_of[seq]])[0] == expected
        }
        draft = Draft(
            outline,
            msgspec.structs.replace(
                marks,
                by_seq={seq: mark for seq, mark in marks.by_seq.items() if seq in alive},
                edits={seq: texts for seq, texts in marks.edits.items() if seq in alive},
            ),
        )
        draft.summaries, draft.lost = stored.summaries, stored.lost
        for seq, (_, first_words) in sorted(stored.messages.items()):
            if seq not in alive:
                if seq in marks.by_seq:
                    draft.lost.append(LostMark(seq, marks.by_seq[seq], first_words))
                draft.lost += [LostMark(seq, "edit", text) for text in marks.edits.get(seq, {}).values()]
        return draft


def _merge(older: Draft, newer: Draft) -> Draft:
    old, new = older.marks, newer.marks
    edits = {seq: old.edits.get(seq, {}) | new.edits.get(seq, {}) for seq in old.edits | new.edits}
    merged = Draft(newer.outline, msgspec.structs.replace(new, by_seq=old.by_seq | new.by_seq, edits=edits))
    overruled = [
        LostMark(seq, "edit", text)
        for seq, texts in old.edits.items()
        for block, text in texts.items()
        if edits[seq][block] != text
    ]
    merged.summaries = older.summaries | newer.summaries
    merged.lost = list(dict.fromkeys([*older.lost, *newer.lost, *overruled]))
    return merged
