import hashlib
import os
from dataclasses import replace

import pytest

from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.lock import semaphore_name
from dsh_workbench.engines.dsh.names import decode_name, encode_name
from dsh_workbench.engines.log import catalog
from dsh_workbench.engines.log.catalog import Catalog, as_tree
from tests.engines.log.damage import build_damaged
from tests.support.logs import START, conversation
from tests.support.plans import refused


@pytest.mark.parametrize(
    ("name", "encoded"), [("a-b_1.2", "a-b_1.2"), ("..", "~002E~002E"), ("a/货", "a~002F~8D27"), ("😀", "~D83D~DE00")]
)
def test_names(name, encoded):
    assert (encode_name(name), decode_name(encoded)) == (encoded, name)


def test_folders_are_named_as_dsh_names_them(recorded):
    assert recorded.home.folder_for("coding", str(recorded.workspace)) == recorded.home.find("coding").path.parent


def test_the_windows_semaphore_name():
    digest = hashlib.sha256(rb"c:\users\me\.dsh\sessions\--c-app--\a\session.lock").hexdigest()
    name = semaphore_name(r"C:\Users\Me\.dsh\sessions\--C-App--\A\session.lock")
    assert name == rf"Local\dsh-session-lock-{digest}"


def test_find_by_id_prefix_or_path(env, tmp_path):
    short, long = (conversation(name).write(env.home) for name in ("abc", "abcdef"))
    assert (env.home.find("abc"), env.home.find("abcd")) == (short, long)
    assert Home(tmp_path / "elsewhere").find(str(long.path.parent)) == long
    with refused("ambiguous", "abc, abcdef"):
        env.home.find("ab")
    for missing in ("xyz", "*", "x" * 5_000, "a\0b", ""):
        with refused("not-found"):
            env.home.find(missing)


def test_the_newest_generation_is_read(env):
    conversation(version=0).write(env.home)
    current = conversation().write(env.home)
    assert env.home.logs() == [current]


def test_the_catalog_reads_a_log_again_only_when_it_changes(env, monkeypatch):
    reads, read = [], catalog.read_session
    monkeypatch.setattr(catalog, "read_session", lambda log, progress: reads.append(log.id) or read(log))
    conversation("still").write(env.home)
    conversation("growing").write(env.home)
    before = {entry.log.id: entry.facts.tokens for entry in Catalog(env).read_all()}
    reads.clear()
    conversation("growing").turn("More?", "More.").write(env.home)
    grown, still = Catalog(env).read_all()
    assert reads == ["growing"]
    assert grown.facts.tokens > before["growing"] and still.facts.tokens == before["still"]


def test_a_repaired_header_is_read_again(env):
    log = conversation(cwd="/shop").write(env.home)
    log.path.write_bytes(b"")
    assert Catalog(env).read_all()[0].problem
    conversation(cwd="/shop").write(env.home)
    (entry,) = Catalog(env).read_all()
    assert (entry.problem, entry.facts.cwd) == (None, "/shop")


def test_a_broken_or_unwritable_cache_is_ignored(env):
    conversation().write(env.home)
    entries = Catalog(env).read_all()
    (cache,) = env.cache_folder.iterdir()
    cache.write_text("{broken")
    assert Catalog(env).read_all() == entries
    assert Catalog(replace(env, root=cache)).read_all() == entries


def test_a_damaged_log_is_listed_with_its_cause_until_it_is_mended(env):
    conversation().write(env.home)
    log = build_damaged("stray-plain-copy", env.home)
    os.utime(log.path.parent, (0, 0))
    problems = {entry.log.id: entry.problem for entry in Catalog(env).read_all()}
    assert problems["sample"] is None and "decompressed copy" in str(problems["stray-plain-copy"])
    log.path.with_suffix("").unlink()
    assert not any(entry.problem for entry in Catalog(env).read_all())


def test_subagents_go_under_their_parent_and_branches_do_not(env):
    family = {
        "parent": {},
        "branch": {"parentSession": "parent"},
        "child": {"parentSession": "parent", "origin": "subagent"},
        "grandchild": {"parentSession": "child", "origin": "subagent"},
        "orphan": {"parentSession": "deleted", "origin": "subagent"},
    }
    for age, (name, header) in enumerate(family.items()):
        conversation(name, time=START + age * 1_000, **header).write(env.home)
    entries = Catalog(env).read_all()

    def tree(query):
        return [(entry.log.id, depth) for entry, depth in as_tree(entries, query)]

    assert tree("") == [("orphan", 0), ("branch", 0), ("parent", 0), ("child", 1), ("grandchild", 2)]
    assert tree("CHILD build") == [("child", 0), ("grandchild", 1)]
