"""Reads a resource's file: JSON, or a PNG with a card inside."""

import base64
import io
import json
import warnings
from pathlib import Path

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.documents import describe
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import open_to_read
from dsh_workbench.engines.base.paths import without_length_limit
from dsh_workbench.engines.tavern.formats import resources_in
from dsh_workbench.engines.tavern.resources import Resource

MAX_FILE_BYTES = 32 << 20
_MAX_PIXELS = 64_000_000
_WAY_OUT = phrase("Export it from SillyTavern again, as JSON or PNG. Nothing was imported.")


def read_resources(path: Path) -> list[Resource]:
    way_out = phrase("Check that the file is there and yours to read.")
    with refusing_os_errors(Code.INVALID_RESOURCE, path, way_out), open_to_read(without_length_limit(path)) as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Refusal(Code.TOO_LARGE, phrase("{path} is past the limit of 32 MiB.", path=str(path)), _WAY_OUT)
    try:
        document = _card_in(data, path) if data.startswith(b"\x89PNG") else json.loads(data)
        resources = list(resources_in(document, path.stem)) if isinstance(document, dict) else []
    except UnicodeError:
        resources = []
    except (ValueError, RecursionError) as error:
        cause = phrase("{path}: {reason}.", path=str(path), reason=describe(error))
        raise Refusal(Code.INVALID_RESOURCE, cause, _WAY_OUT) from error
    if not resources:
        cause = phrase("{path} is no card, chat-completion preset, persona or world book in UTF-8.", path=str(path))
        raise Refusal(Code.INVALID_RESOURCE, cause, _WAY_OUT)
    return resources


def _card_in(png: bytes, path: Path) -> object:
    from PIL.PngImagePlugin import PngImageFile  # 12 ms to import, and JSON files do without it

    try:
        with warnings.catch_warnings(action="ignore"), PngImageFile(io.BytesIO(png)) as image:
            if image.width * image.height > _MAX_PIXELS:
                raise Refusal(
                    Code.TOO_LARGE, phrase("{path} has more than 64 million pixels.", path=str(path)), _WAY_OUT
                )
            texts = {key.lower(): text for key, text in image.text.items()}
        if encoded := texts.get("ccv3") or texts.get("chara"):
            return json.loads(base64.b64decode(encoded))
    except (ValueError, OSError, SyntaxError) as error:  # Pillow raises all three
        cause = phrase("{path} is damaged or cut short, so its card cannot be read.", path=str(path))
        raise Refusal(Code.INVALID_RESOURCE, cause, _WAY_OUT) from error
    cause = phrase("{path} is a picture with no card inside; chat apps often strip it.", path=str(path))
    raise Refusal(Code.INVALID_RESOURCE, cause, _WAY_OUT)
