"""DSH's way to spell any text as a folder's name."""

import re


def encode_name(text: str) -> str:
    """DSH's folder name for any text. It never holds a separator and is never `.` or `..`."""

    def escape(match: re.Match[str]) -> str:
        return "~" + match[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper()

    return re.sub(r"^\.\.?$|[^A-Za-z0-9._-]", escape, text)


def decode_name(name: str) -> str:
    def unescape(match: re.Match[str]) -> str:
        return bytes.fromhex(match[0].replace("~", "")).decode("utf-16-be", "surrogatepass")

    return re.sub(r"(?:~[0-9A-F]{4})+", unescape, name)
