"""Writes a plan file. It is apart from the reader, whose pydantic takes 65 ms to import."""

from collections.abc import Iterator, Mapping, Sequence

import yaml

from dsh_workbench.engines.base.terminal_text import visible


def plan_as_yaml(entries: Sequence[Mapping[str, object]], ascii_only: bool = False) -> str:
    """Emits YAML events, which is several times faster than `yaml.dump` on a plan of thousands of changes."""
    emitter = getattr(yaml, "CSafeDumper", yaml.SafeDumper)
    changes = yaml.emit(_events(entries), Dumper=emitter, allow_unicode=not ascii_only, width=1 << 30)
    # Indented as in `apply --help`, so that entries copied from there can be added.
    return "changes:" + "".join(f"\n  {line}" for line in changes.splitlines()) if entries else "changes: []"


def _events(entries: Sequence[Mapping[str, object]]) -> Iterator[yaml.Event]:
    yield from (yaml.StreamStartEvent(), yaml.DocumentStartEvent(), yaml.SequenceStartEvent(None, None, True))
    for entry in entries:
        yield yaml.MappingStartEvent(None, None, True)
        for key, value in entry.items():
            yield _scalar(key)
            if isinstance(value, list):
                yield yaml.SequenceStartEvent(None, None, True, flow_style=True)
                yield from (*map(_scalar, value), yaml.SequenceEndEvent())
            elif isinstance(value, str):
                yield _scalar(visible(value), '"')
            else:
                yield _scalar(value)
        yield yaml.MappingEndEvent()
    yield from (yaml.SequenceEndEvent(), yaml.DocumentEndEvent(), yaml.StreamEndEvent())


def _scalar(value: object, quote: str | None = None) -> yaml.ScalarEvent:
    return yaml.ScalarEvent(None, None, (True, True), str(value), style=quote)
