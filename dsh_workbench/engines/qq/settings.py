"""How the channel is set up, under dsh-hds-interlude's `im` names. It is off until switched on here."""

import re
from typing import Annotated
from urllib.parse import urlsplit

from pydantic import AfterValidator, Field

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.documents import read_document
from dsh_workbench.engines.base.errors import Refusal, phrase
from dsh_workbench.engines.base.files import save_record
from dsh_workbench.engines.base.jsontext import Json
from dsh_workbench.engines.base.models import PluginModel
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.interlude.config import Minutes
from dsh_workbench.engines.interlude.dsh_hds_interlude import merged
from dsh_workbench.engines.interlude.store import inherited_config


def private_url(url: str) -> str:
    """Accepts only an encrypted or a local address, as the secret and the token are sent to it."""
    parts = urlsplit(url)
    is_local = parts.scheme in ("http", "ws") and parts.hostname in ("127.0.0.1", "::1", "localhost")
    if not (is_local or (parts.scheme in ("https", "wss") and parts.hostname)) or parts.username or parts.port == 0:
        raise ValueError("not an https address, nor one on this machine")
    return url.rstrip("/")


Url = Annotated[str, AfterValidator(private_url)]


class Dedupe(PluginModel):
    ttl_minutes: Minutes = 1440
    max_entries: int = Field(default=2000, ge=1)


class Interactive(PluginModel):
    """For turns typed in DSH's own interface."""

    enabled: bool = True
    require_inbound: bool = True
    reply_window_minutes: Minutes = 30


class PassiveLimits(PluginModel):
    window_minutes: Minutes = 60
    max_replies: int = Field(default=4, ge=0)


class ProactiveLimits(PluginModel):
    max_per_day: int = Field(default=30, ge=0)
    min_interval_minutes: Minutes = 1


class Settings(PluginModel):
    app_id: str = ""
    bot_id: str = "qq"
    secret_ref: str = "DSH_QQBOT_APP_SECRET"
    inbound_prefix: bool = True
    keep_passive: bool = False
    timeout_ms: float = Field(default=15_000, gt=0)
    dedupe: Dedupe = Dedupe()
    interactive: Interactive = Interactive()
    passive: PassiveLimits = PassiveLimits()
    proactive: ProactiveLimits = ProactiveLimits()
    token_url: Url = "https://bots.qq.com/app/getAppAccessToken"
    api_url: Url = "https://api.sgroup.qq.com"
    back_off_seconds: list[Annotated[float, Field(gt=0)]] = Field(default=[1, 2, 5, 10, 30, 60], min_length=1)

    def back_off(self, failures: int) -> float:
        return self.back_off_seconds[min(failures, len(self.back_off_seconds)) - 1]


class _Own(PluginModel, extra="forbid"):
    """The workbench's own QQ settings. Users edit this file by hand too, so an unknown key is an error."""

    version: int = Field(default=1, ge=1, le=1)
    im: Json = {}


def load_settings(home: Home) -> Settings:
    return _checked(home, _own(home))


def save_settings(home: Home, changes: Json, needs_app: bool) -> None:
    own = merged(_own(home), changes)
    if not re.fullmatch(r"[0-9]+" if needs_app else r"[0-9]*", _checked(home, own).app_id):
        raise Refusal(
            Code.INVALID,
            phrase("The app id is missing, or is not the number that QQ's developer console shows."),
            phrase("Give it in the set-up form, or with --app-id."),
        )
    save_record(home.shared.qq_settings, {"im": own})


def _own(home: Home) -> Json:
    path, way_out = home.shared.qq_settings, phrase("It was left alone. Correct it, or move it away.")
    return read_document(path, _Own, Code.INVALID_SETTINGS, way_out).im if path.exists() else {}


def _checked(home: Home, own: Json) -> Settings:
    settings = Settings.validated(**merged(inherited_config(home).get("im"), own))
    # Checked apart, so that a secret pasted in place of its name is never quoted back.
    if not re.fullmatch(r"[A-Z_][A-Z0-9_]*", settings.secret_ref):
        raise Refusal(
            Code.INVALID,
            phrase("Give the secret's name in capitals, such as DSH_QQBOT_APP_SECRET, not its value."),
            phrase("Keep the value in DSH's credentials or environment."),
        )
    return settings
