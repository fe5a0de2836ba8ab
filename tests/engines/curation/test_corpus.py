import json
import shutil

import pytest

from tests.support.logs import CORPUS, needs_corpus, stored_lines

pytestmark = needs_corpus


@pytest.mark.parametrize(
    "name", ["coding", "compacted", "image", "delegating", "interrupted", "plugins", "format-3", "format-0"]
)
def test_suggest_export_redact_and_search(env, command, tmp_path, name):
    shutil.copytree(CORPUS / "healthy", env.home.root, copy_function=shutil.copyfile)
    (tmp_path / "plan.yaml").write_text(command("suggest", name, "--budget", "101", status=1).stdout, "utf-8")
    outcome = json.loads(command("apply", name, tmp_path / "plan.yaml", "--offline", "--branch", "--json").stdout)
    assert outcome["tokens_after"] <= outcome["tokens_before"]

    messages = json.loads(command("show", name, "--json").stdout)["messages"]
    words = [message["text"] for message in messages if message["source"] == "user"][-1][:20]
    assert words in command("export", name).stdout
    branch = json.loads(command("redact", name, words, "--json").stdout)["session"]
    assert words.encode() not in b"".join(stored_lines(env.home.find(branch)))
    holders = {hit["session"] for hit in json.loads(command("search", words, "--json").stdout)}
    assert name in holders and branch not in holders
