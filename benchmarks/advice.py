"""`suggest`: its time beside `stats`, and its saving beside the rule of DSH's pruner."""

from collections.abc import Iterator

import click

from benchmarks.figure import Figure
from benchmarks.lab import SESSION, Lab, median_cost
from dsh_workbench.engines.curation.advice import advise
from dsh_workbench.engines.curation.draft import Draft
from dsh_workbench.engines.curation.outline import Outline
from dsh_workbench.engines.log.reader import read_session
from dsh_workbench.engines.messages.types import text_block

_SMALL = 5
_PRUNED_OVER, _HEAD, _TAIL = 8192, 4096, 1024


def suggest_against_stats(lab: Lab) -> Iterator[Figure]:
    for size in dict.fromkeys((min(_SMALL, lab.large), lab.large)):
        lab.reset(size)
        rounds = [
            (lab.workbench("suggest", SESSION, "--budget", "60%"), lab.workbench("stats", SESSION))
            for _ in range(lab.repeats)
        ]
        ours, stats = (median_cost(costs).milliseconds for costs in zip(*rounds, strict=True))
        yield Figure(f"`suggest --budget 60%`, {size:g} MB", ours, "`stats`", stats, target=1.5)


def saving_against_pruner(lab: Lab) -> Iterator[Figure]:
    """Here a higher ratio is better; the aim is 2."""
    lab.reset(lab.large)
    outline = Outline(read_session(lab.home.find(SESSION)))
    if not (pruned := _pruner_saving(outline)):
        raise click.ClickException("DSH's pruner would cut nothing from this session. Use a larger one.")
    for name, budget in (("at a budget of 60%", int(outline.total * 0.6)), ("at most, with no summary", 0)):
        saved = outline.total - advise(Draft(outline), budget, may_summarise=False).tokens_after
        shares = [100 * tokens / outline.total for tokens in (saved, pruned)]
        yield Figure(f"Tokens that `suggest` saves {name}", shares[0], "DSH's pruner rule", shares[1], "%")


def _pruner_saving(outline: Outline) -> int:
    """Its marker is left out, which favours the pruner."""
    return sum(
        tokens - outline.count([text_block(node.text[:_HEAD] + node.text[-_TAIL:])])
        for node, tokens in zip(outline.nodes, outline.tokens, strict=True)
        if node.role == "tool" and len(node.text) > _PRUNED_OVER
    )
