import pytest

from dsh_workbench.engines.dsh.config import is_log_upload_on


def patch(*overrides):
    return "".join(f"- id: session-log-deepseek\n  {override}\n" for override in overrides)


OFF = "config: {enabled: false}"


@pytest.mark.parametrize(
    ("shared", "profiles", "expected"),
    [
        ("", [], True),
        (patch(OFF), [""], False),
        (patch("disabled: true"), [], False),
        ("", [patch(OFF)], False),
        ("", [patch(OFF), ""], None),
        (patch("disabled: true", "disabled: false"), [], True),
        (patch("disabled: true", "config: {enabled: true}"), [], False),
        (patch(OFF, "config: {maxBytes: 9}"), [], True),
        (patch("config: {maxBytes: 9}"), [patch(OFF)], True),
        (patch("disabled: false"), [patch("disabled: true")], True),
        (patch("disabled: !!js process.env.QUIET"), [], None),
        (patch("config: !!js load()"), [], None),
        ("{{", [], None),
    ],
)
def test_patches_replace_whole_keys_as_in_dsh(env, shared, profiles, expected):
    for folder, content in {".": shared, **{f"profiles/p{n}": text for n, text in enumerate(profiles)}}.items():
        (env.home.root / folder).mkdir(parents=True, exist_ok=True)
        (env.home.root / folder / "cordis.patch.yml").write_text(content)
    assert is_log_upload_on(env.home) is expected
