"""The user's patch file through an install and a removal."""

import pytest

from dsh_workbench.bridge.installation import Installation
from tests.bridge.test_strategies import NOTED
from tests.support.plans import refused

ENTRY = "- id: compaction-basic\n  config:\n    retainTokens: !!js 100 + 200 # 注释\n"
FILES = {
    "empty": "",
    "only a comment": "# mine",
    "js": f"# mine\n{ENTRY}",
    "crlf": f"# mine\n{ENTRY}".replace("\n", "\r\n"),
    "bom": f"\ufeff{ENTRY}",
    "only a bom": "\ufeff",
    "no final newline": ENTRY.rstrip(),
    "crlf without a final newline": ENTRY.rstrip().replace("\n", "\r\n"),
    "empty flow": "# mine\n[]\n",
    "flow": "\ufeff[{id: compaction-basic, config: {retainTokens: 300}}] # 😀",
    "indented": "  - id: compaction-basic\n    config: {}\n",
    "markers": f"---\n{ENTRY}...\n",
    "comment after the end": f"---\n{ENTRY}...\n# mine\n",
    "only a start": "---\n",
}


@pytest.fixture
def installation(env):
    env.home.root.mkdir()
    return Installation(env)


@pytest.mark.parametrize("name", FILES)
def test_install_is_idempotent_and_remove_restores_every_byte(installation, name):
    original = FILES[name].encode()
    installation.patch.write_bytes(original)
    assert "loads when DSH next starts" in str(installation.install().advice)
    installed = installation.patch.read_bytes()
    remaining = iter(installed)
    assert all(byte in remaining for byte in original)
    assert b"\r" not in original or installed.count(b"\n") == installed.count(b"\r\n")
    installation.install()
    assert (installation.patch.read_bytes(), installation.status().up_to_date) == (installed, True)
    installation.remove()
    assert (installation.patch.read_bytes(), installation.is_installed()) == (original, False)


@pytest.mark.parametrize("name", ["crlf without a final newline", "flow", "comment after the end"])
def test_dsh_loads_the_patched_file(bridged, name):
    bridged.installation.remove()
    bridged.installation.patch.write_bytes(FILES[name].encode())
    bridged.installation.install()
    with bridged.run():
        chat = bridged.chat()
        chat.use(NOTED)
        assert "NOTE" in chat.check()


@pytest.mark.parametrize("original", [None, ENTRY, ENTRY.rstrip()])
def test_remove_keeps_what_the_user_added_since(installation, original):
    if original:
        installation.patch.write_bytes(original.encode())
    installation.install()
    installation.patch.write_bytes(b"# above\n" + installation.patch.read_bytes() + b"- id: below\n")
    installation.remove()
    assert installation.patch.read_bytes().decode() == f"# above\n{ENTRY if original else ''}- id: below\n"


def test_remove_keeps_a_plugin_that_joined_our_entry(installation):
    installation.patch.write_bytes(ENTRY.encode())
    installation.install()
    joined = "    - id: theirs\n      name: theirs.mjs\n"
    installation.patch.write_bytes(installation.patch.read_bytes() + joined.encode())
    installation.remove()
    assert installation.patch.read_bytes().decode() == f"{ENTRY}- insert:\n{joined}"


def test_remove_deletes_a_patch_file_that_install_made(installation):
    installation.install()
    installation.remove()
    assert not installation.patch.exists()


@pytest.mark.parametrize("broken", [b"- [unclosed", b"id: a mapping\n", b"\xff\xfe-", b"- a\n---\n- b\n"])
def test_a_broken_patch_file_is_refused_untouched(installation, env, broken):
    installation.patch.write_bytes(broken)
    for action in (installation.install, installation.remove):
        with refused("invalid-patch"):
            action()
    assert (installation.patch.read_bytes(), env.home.bridge_module.exists()) == (broken, False)
