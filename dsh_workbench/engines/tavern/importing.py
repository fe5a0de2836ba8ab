"""Reads a resource's file: JSON, or a PNG with a card inside."""

import base64
import io
import json
import warnings
from pathlib import Path

from dsh_workbench.engines.documents import describe
from dsh_workbench.engines.refusal import Refusal, refusing_os_errors, say
from dsh_workbench.engines.tavern.formats import resources_in
from dsh_workbench.engines.tavern.resources import Resource

MAX_FILE_BYTES = 32 << 20
_WAY_OUT = say("Export it from SillyTavern again, as JSON or PNG. Nothing was imported.")


def read_resources(path: Path) -> list[Resource]:
    way_out = say("Check that the file is there and yours to read.")
    with refusing_os_errors("invalid-resource", path, way_out), path.open("rb") as file:
        data = file.read(MAX_FILE_BYTES + 1)
    if len(data) > MAX_FILE_BYTES:
        raise Refusal("too-large", say("{path} is past the limit of 32 MiB.", path=str(path)), _WAY_OUT)
    try:
        document = json.loads(_card_in(data, path) if data.startswith(b"\x89PNG") else data)
        resources = list(resources_in(document, path.stem)) if isinstance(document, dict) else []
    except UnicodeError:
        resources = []
    except (ValueError, OSError, SyntaxError, RecursionError) as error:  # Pillow raises the middle two
        cause = say("{path}: {reason}.", path=str(path), reason=describe(error))
        raise Refusal("invalid-resource", cause, _WAY_OUT) from error
    if not resources:
        cause = say("{path} is no card, chat-completion preset, persona or world book in UTF-8.", path=str(path))
        raise Refusal("invalid-resource", cause, _WAY_OUT)
    return resources


def _card_in(png: bytes, path: Path) -> bytes:
    from PIL.PngImagePlugin import PngImageFile

    with warnings.catch_warnings(action="ignore"), PngImageFile(io.BytesIO(png)) as image:
        if image.width * image.height > 64 << 20:
            raise ValueError("the picture has more than 64 million pixels")
        texts = {key.lower(): text for key, text in image.text.items()}
    if not (encoded := texts.get("ccv3") or texts.get("chara")):
        cause = say("{path} is a picture with no card inside; chat apps often strip it.", path=str(path))
        raise Refusal("invalid-resource", cause, _WAY_OUT)
    return base64.b64decode(encoded)
