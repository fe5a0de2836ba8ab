"""Keeps a session's draft on disk, and carries it over to the session as it is now."""

from threading import Lock

import msgspec

from dsh_workbench.engines.curation.draft import Draft, LostMark, Marks, Summary
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.curation.plan import fingerprint
from dsh_workbench.engines.describe import full_text, one_line
from dsh_workbench.engines.log.context import Node
from dsh_workbench.engines.log.home import Log
from dsh_workbench.engines.refusal import refusing_os_errors, say
from dsh_workbench.engines.storage import load_record, save_record
from dsh_workbench.engines.workbench import Workbench


class _Stored(msgspec.Struct, frozen=True):
    marks: Marks
    messages: dict[int, tuple[str, str]]
    """The fingerprint and first words of each marked message."""
    summaries: dict[str, Summary]
    lost: list[LostMark]


class DraftStore:
    def __init__(self, bench: Workbench, log: Log) -> None:
        self.path = bench.data_folder / "drafts" / f"{log.key}.json"
        self._saving = Lock()
        self._described: dict[int, tuple[Node, tuple[str, str]]] = {}

    def load(self, outline: Outline) -> Draft:
        stored = load_record(self.path, _Stored)
        return self._fit(stored, outline) if stored else Draft(outline)

    def set_aside(self) -> str:
        """Moves an unreadable draft out of the way, and returns where to."""
        return str(self.path.replace(self.path.with_suffix(f".{self.path.stat().st_mtime_ns}.unreadable")))

    def carry_over(self, draft: Draft, outline: Outline) -> Draft:
        fitted = self._fit(self._stored(draft), outline)
        fitted.inherit_history(draft)
        return fitted

    def save(self, draft: Draft) -> None:
        """Safe to call from any thread: the last call to finish writes the newest marks."""
        with self._saving:
            if draft.is_blank:
                with refusing_os_errors("write-failed", self.path, say("Check the folder's permissions.")):
                    self.path.unlink(missing_ok=True)
            else:
                save_record(self.path, self._stored(draft))

    def _stored(self, draft: Draft) -> _Stored:
        marks, outline = draft.marks, draft.outline
        messages = {
            seq: self._describe(outline.nodes[outline.position_of[seq]]) for seq in {*marks.tones, *marks.edits}
        }
        return _Stored(marks, messages, draft.summaries.copy(), draft.lost[:])

    def _describe(self, node: Node) -> tuple[str, str]:
        if node.seq not in self._described or self._described[node.seq][0] is not node:
            self._described[node.seq] = node, (fingerprint([node]), one_line(full_text(node), 60))
        return self._described[node.seq][1]

    def _fit(self, stored: _Stored, outline: Outline) -> Draft:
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
                tones={seq: tone for seq, tone in marks.tones.items() if seq in alive},
                edits={seq: texts for seq, texts in marks.edits.items() if seq in alive},
            ),
        )
        draft.summaries, draft.lost = stored.summaries, stored.lost
        for seq, (_, first_words) in sorted(stored.messages.items()):
            if seq not in alive:
                draft.lost += [LostMark(seq, marks.tones[seq], first_words)] if seq in marks.tones else []
                draft.lost += [LostMark(seq, "edit", text) for text in marks.edits.get(seq, {}).values()]
        return draft
