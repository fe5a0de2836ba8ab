"""The size of the next request, before and after the draft."""

from collections import Counter

from textual.content import Content
from textual.reactive import reactive

from dsh_workbench.ui.format import before_after, count, term
from dsh_workbench.ui.i18n import _
from dsh_workbench.ui.themes import MUTED
from dsh_workbench.widgets.bars import Bar

_CELLS = 20


class Meter(Bar):
    before = reactive(0)
    after = reactive(0)
    window: reactive[int | None] = reactive(None)
    tokens_by_kind: reactive[Counter[str]] = reactive(Counter[str])
    progress: reactive[float | None] = reactive(None)
    """The share of the log read so far. While it is set, it is shown in place of the sizes."""

    def show(self, before: int, after: int, window: int | None, kinds: Counter[str] | None = None) -> None:
        self.before, self.after, self.window = before, after, window
        self.tokens_by_kind = kinds or Counter()
        self.progress = None

    def render(self) -> Content:
        if self.progress is not None:
            return Content.assemble(_bar(self.progress), (f"  {_('Reading…')} {self.progress:.0%}", MUTED))
        if not self.before:
            return Content()
        sizes = self._sizes()
        return self.spread(sizes, self._shares(room=self.size.width - sizes.cell_length - 2))

    def _sizes(self) -> Content:
        unit = _("tokens")
        if self.window:
            share = f"{self.after / self.window:.0%}"
            unit += " · " + _("{share} of {window}", share=share, window=count(self.window))
        parts = [Content.styled(before_after(self.before, self.after), "bold"), Content.styled(f" {unit}  ", MUTED)]
        change = self.after / self.before - 1
        if change <= -0.005:
            parts += [Content.styled(f"{change:+.0%} ", "$text-success"), _bar(1 + change)]
        elif change >= 0.005:
            parts.append(Content.styled(f"{change:+.0%} ", "$text-warning"))
        return Content.assemble(*parts)

    def _shares(self, room: int) -> Content:
        """The kinds that make up at least 1% of the request, largest first, as many as fit."""
        shares = []
        for kind, tokens in self.tokens_by_kind.most_common():
            share = Content.assemble((f"{term(kind)} ", MUTED), f"{tokens / self.before:.0%}")
            room -= share.cell_length + 2
            if room >= 0 and tokens * 100 >= self.before:
                shares.append(share)
        return Content("  ").join(shares)


def _bar(share: float) -> Content:
    filled = round(min(share, 1) * _CELLS)
    return Content.assemble(("━" * filled, "$primary"), ("┄" * (_CELLS - filled), MUTED))
