"""The interface language. English texts are their own keys; `locales/` holds the others."""

import locale
import os
import tomllib
from collections.abc import Mapping
from functools import cache
from importlib.resources import files
from typing import Any

from dsh_workbench.engines.base.errors import Phrase, Refusal
from dsh_workbench.engines.base.terminal_text import visible

LANGUAGES = ("en", "zh_CN")
_language = "en"


def current_language() -> str:
    return _language


def set_language(language: str) -> None:
    global _language
    _language = language if language in LANGUAGES else "en"


def language_of_locale(environ: Mapping[str, str] = os.environ) -> str:
    names = (environ.get(variable) for variable in ("LC_ALL", "LC_MESSAGES", "LANG"))
    name = next(filter(None, names), None) or locale.getlocale()[0] or ""
    return "zh_CN" if name.lower().startswith(("zh", "chinese")) else "en"


@cache
def catalog(language: str) -> dict[str, str]:
    if language == "en":
        return {}
    return tomllib.loads(files("dsh_workbench").joinpath(f"locales/{language}.toml").read_text("utf-8"))


def translate(template: str) -> str:
    return catalog(_language).get(template, template)


def _(template: str, /, **fields: Any) -> str:
    return localise(Phrase(template, fields))


def localise(message: Phrase | Refusal) -> str:
    """Translates the message and makes control characters visible, as its fields often hold text from a log."""
    text = visible(message.render(translate))
    return text if _language == "en" else text.replace("。 ", "。")
