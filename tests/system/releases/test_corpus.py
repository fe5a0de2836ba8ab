"""Healthy logs in the shapes of later releases, each with the request that such a DSH sends next."""

import json
import shutil

import pytest

from dsh_workbench.engines.log.reader import read_session
from tests.support.commands import ask, run
from tests.support.logs import CORPUS, files_under, needs_corpus, stored_rows

pytestmark = needs_corpus


@pytest.fixture(params=sorted(path.name for path in CORPUS.glob("newer/*")))
def case(request, env):
    shutil.copytree(CORPUS / "newer" / request.param, env.home.root, copy_function=shutil.copyfile)
    for path in (env.home.root, *env.home.root.rglob("*")):
        path.chmod(0o700)
    return env.home, request.param, json.loads((env.home.root / "expected.json").read_text())


def test_it_reads_as_expected_and_the_doctor_leaves_it(case):
    home, name, expected = case
    files = files_under(home.root)
    assert ask(home, "request", name) == expected["wire"]
    assert [node.seq for node in read_session(home.find(name)).context if node.is_prompt] == expected["prompts"]
    assert [(entry["state"], entry["unknown"]) for entry in ask(home, "list")] == [("free", [])]
    for named in ([], [name]):
        assert ask(home, "doctor", "--fix", *named) == [{"session": name, "problems": [], "result": name}]
    assert files_under(home.root) == files


def test_it_can_be_curated_and_branched(case, tmp_path):
    home, name, expected = case
    plan = tmp_path / "plan.yaml"
    plan.write_text("changes: []")
    branch = ask(home, "apply", name, plan, "--branch")["session"]
    assert ask(home, "request", branch) == expected["wire"]
    rows = {row["type"]: row["data"] for row in stored_rows(home.find(branch))}
    assert {kind: rows.get(kind) for kind in expected["carry"]} == expected["carry"]

    target = branch if home.find(name).in_database else name
    plan.write_text(run(home, "suggest", target, "--budget", "70%").stdout, "utf-8")
    outcome = ask(home, "apply", target, plan, "--offline")
    assert ask(home, "stats", target)["tokens"] == outcome["tokens_after"] <= outcome["tokens_before"] * 0.7
    run(home, "undo", target)
    assert ask(home, "request", target) == expected["wire"]
