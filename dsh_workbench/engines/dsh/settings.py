"""`settings.yaml`, which users write and we only read."""

from typing import Annotated, Literal

from pydantic import BeforeValidator, Field, HttpUrl

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.documents import UserFileModel, read_document
from dsh_workbench.engines.base.errors import phrase
from dsh_workbench.engines.dsh.environment import Environment

_Keys = Annotated[str, BeforeValidator(lambda keys: ",".join(map(str, keys)) if isinstance(keys, list) else keys)]


class EndpointSettings(UserFileModel):
    api: Annotated[Literal["messages", "openai"], BeforeValidator(lambda api: str(api).lower())]
    url: HttpUrl
    model: str = Field(min_length=1)
    key_name: str | None = Field(default=None, pattern=r"^[A-Z_][A-Z0-9_]*$")
    """A credential's name. The pattern keeps a pasted key from being echoed in an error."""


class SummarySettings(UserFileModel):
    endpoint: EndpointSettings | None = None
    piece_tokens: int = Field(default=48_000, ge=500)
    output_tokens: int = Field(default=4_096, ge=100)
    concurrency: int = Field(default=4, ge=1, le=32)


class Prices(UserFileModel):
    """Of input tokens, in any unit: only their ratio counts."""

    cached: float = Field(default=1, gt=0, allow_inf_nan=False)
    uncached: float = Field(default=10, gt=0, allow_inf_nan=False)


class Settings(UserFileModel):
    version: int = Field(default=1, ge=1, le=1)
    summaries: Annotated[SummarySettings, BeforeValidator(lambda lines: lines or {})] = SummarySettings()
    """YAML gives null for a heading whose lines are all commented out."""
    prices: Annotated[Prices, BeforeValidator(lambda lines: lines or {})] = Prices()
    keys: Annotated[dict[str, _Keys], BeforeValidator(lambda lines: lines or {})] = {}


def load_settings(env: Environment) -> Settings:
    path = env.settings_file
    if not path.exists():
        return Settings()
    return read_document(
        path, Settings, Code.INVALID_SETTINGS, phrase("Correct it, or remove the file to use the defaults.")
    )
