"""The size of the next request, before and after the draft."""

from collections import Counter

from textual.content import Content

from dsh_workbench.ui.format import before_after, count, term
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.themes import MUTED
from dsh_workbench.widgets.bars import Bar

_CELLS = 20


class Meter(Bar):
    def __init__(self) -> None:
        super().__init__()
        self.before = self.after = 0
        self._window: int | None = None
        self._kinds: Counter[str] = Counter()
        self._progress: float | None = None

    def show(self, before: int, after: int, window: int | None, kinds: Counter[str] | None = None) -> None:
        self.before, self.after, self._window, self._kinds = before, after, window, kinds or Counter()
        self._progress = None
        self.refresh()

    def show_progress(self, share: float | None) -> None:
        self._progress = share
        self.refresh()

    def render(self) -> Content:
        if self._progress is not None:
            return Content.assemble(_bar(self._progress), (f"  {_('Reading…')} {self._progress:.0%}", MUTED))
        if not self.before:
            return Content()
        change = self.after / self.before - 1
        window = (
            _("{share} of {window}", share=f"{self.after / self._window:.0%}", window=count(self._window))
            if self._window
            else ""
        )
        parts = [
            Content.styled(before_after(self.before, self.after), "bold"),
            Content.styled(f" {' · '.join(filter(None, (_('tokens'), window)))}  ", MUTED),
        ]
        if abs(change) >= 0.005:
            parts += [Content.styled(f"{change:+.0%} ", "$text-success" if change < 0 else "$text-warning")]
            parts += [_bar(1 + change)] if change < 0 else []
        left = Content.assemble(*parts)
        room = self.size.width - left.cell_length - 2
        shares = []
        for kind, tokens in self._kinds.most_common():
            share = Content.assemble((f"{term(kind)} ", MUTED), f"{tokens / self.before:.0%}")
            if (room := room - share.cell_length - 2) >= 0 and tokens * 100 >= self.before:
                shares.append(share)
        return self.spread(left, Content("  ").join(shares))


def _bar(share: float) -> Content:
    filled = round(min(share, 1) * _CELLS)
    return Content.assemble(("━" * filled, "$primary"), ("┄" * (_CELLS - filled), MUTED))
