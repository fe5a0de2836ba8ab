import json

import pytest

from dsh_workbench.engines.base import documents
from dsh_workbench.engines.plans.changes import Drop, Edit, Mask, Summarise
from dsh_workbench.engines.plans.plan_file import read_plan
from tests.support.plans import refused

YAML = """\
changes:
  - drop: [27, 35]  # inclusive
  - summarise: [8, 20]
    text: 端口改了。
  - mask: 41
  - edit: 44
    block: 1
    text: no
    expect: 01234e67
"""
CHANGES = [
    {"drop": [27, 35]},
    {"summarise": [8, 20], "text": "端口改了。"},
    {"mask": 41},
    {"edit": 44, "block": 1, "text": "no", "expect": "01234e67"},
]
JSON = json.dumps({"changes": CHANGES}, indent="\t", ensure_ascii=False)


@pytest.fixture
def read(tmp_path):
    def read(text, encoding="utf-8"):
        (tmp_path / "plan").write_bytes(text.encode(encoding))
        return read_plan(tmp_path / "plan", "id").changes

    return read


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize(
    "text", [YAML, JSON, YAML.replace("\n", "\r\n"), YAML.replace("summarise", "Summarize")], ids=len
)
def test_a_plan_reads_the_same_however_it_was_saved(read, text, encoding):
    assert read(text, encoding) == (
        Drop(27, 35),
        Summarise(8, 20, "端口改了。"),
        Mask(41),
        Edit(44, "no", 1, expect="01234e67"),
    )


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("", "changes"),
        ("- drop: 1", "top level"),
        ("changes:\n  - drop: 27-35", r"entry 1 › drop: write a span as \[first, last\]"),
        ("changes:\n  - drop: [1, 2, 3]", "write a span"),
        ("changes:\n  - mask: 1\n  - dorp: 2", "entry 2 › dorp: unknown key"),
        ("changes:\n  - mask: 1\n    drop: 2", "exactly one"),
        ("changes:\n  - mask: 1\n    mask: 2", "twice"),
        ("changes:\n  - edit: 1", "needs its text"),
        ("changes:\n  - drop: 1\n    text: why", "only summarise and edit"),
        ("changes:\n  - edit: 1\n    text: port: 80", "line 3"),
        ("changes:\n\t- mask: 1", "line 2: indent with spaces"),
        ("```yaml\nchanges:\n  - mask: 1\n```", "line 1: remove the ``` lines"),
        ("changes:\n  - mask: [1, 2]", "one whole number"),
        ("changes: &a [*a]", "aliases"),
        ("changes: " + "[" * 2_000, "nested"),
        ('{"changes": [{"mask": true}]}', "mask"),
        ("version: 2\nchanges:\n  - mask: 1", "version"),
    ],
    ids=lambda value: value[:30],
)
def test_a_wrong_plan_is_refused_with_the_place(read, text, cause):
    with refused("invalid-plan", cause):
        read(text)


def test_unreadable_files(read, tmp_path, monkeypatch):
    with refused("invalid-plan", "save it as UTF-8"):
        read(YAML, "gbk")
    for path in (tmp_path, tmp_path / "missing"):
        with refused("invalid-plan", path.name):
            read_plan(path, "id")
    monkeypatch.setattr(documents, "MAX_DOCUMENT_BYTES", 50)
    with refused("invalid-plan", "larger"):
        read(YAML)
