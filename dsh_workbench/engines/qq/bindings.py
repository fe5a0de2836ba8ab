"""`bindings.json`, in dsh-hds-interlude's place and format. What we do not know in it is kept."""

import re
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import replacing, retrying
from dsh_workbench.engines.base.jsontext import Json, dumps, loads
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.interlude.clock import to_iso
from dsh_workbench.engines.qq.state import ChannelState

OPENID = re.compile(r"[A-Za-z0-9_-]{1,128}")
_PRIVATE = "c2c:"


class Binding(NamedTuple):
    openid: str
    session_id: str
    name: str = ""


def bindings_path(home: Home) -> Path:
    return home.root / "integrations" / "dsh-qq-im" / "bindings.json"


def load_bindings(home: Home, bot_id: str) -> dict[str, Binding]:
    """This bot's private conversations, by openid."""
    found = {}
    for key, entry in _table(home, bot_id)["bindings"].items():
        openid = key.removeprefix(_key(bot_id, ""))
        if openid != key and OPENID.fullmatch(openid) and isinstance(entry, dict) and entry.get("sessionId"):
            found[openid] = Binding(openid, str(entry["sessionId"]), str(entry.get("name") or ""))
    return found


def accepted_bindings(home: Home, bot_id: str, state: ChannelState) -> dict[str, Binding]:
    """dsh-hds-interlude binds whoever writes, so an entry counts only once the user has accepted it here."""
    accepted = {}
    for openid, binding in load_bindings(home, bot_id).items():
        contact = state.contacts.get(openid)
        if contact and contact.standing == "accepted" and contact.session_id == binding.session_id:
            accepted[openid] = binding
    return accepted


def save_binding(home: Home, bot_id: str, binding: Binding, now: int) -> None:
    table, key = _table(home, bot_id), _key(bot_id, binding.openid)
    earlier = table["bindings"].get(key)
    entry = dict(earlier) if isinstance(earlier, dict) else {}
    if binding.name:
        entry["name"] = binding.name
    table["bindings"][key] = {
        **entry,
        "conversationKey": _PRIVATE + binding.openid,
        "sessionId": binding.session_id,
        "botId": bot_id,
        "boundAt": to_iso(now),
    }
    _write(home, table)


def remove_binding(home: Home, bot_id: str, openid: str) -> None:
    table = _table(home, bot_id)
    if table["bindings"].pop(_key(bot_id, openid), None) is not None:
        _write(home, table)


def older_bindings(home: Home, bot_id: str) -> Iterator[Binding]:
    """The bindings that earlier dsh-hds-interlude releases kept in each state file, as `imBinding`. Only reads."""
    for path in sorted(home.interlude_file("").parent.glob("*.json")):
        with suppress(OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError):
            state = loads(retrying(path.read_bytes))
            openid = state["imBinding"]["targetId"].removeprefix(_PRIVATE)
            if OPENID.fullmatch(openid) and (state["imBinding"].get("botId") or bot_id) == bot_id:
                yield Binding(openid, str(state.get("sessionId") or path.stem))


def _key(bot_id: str, openid: str) -> str:
    return f"{bot_id}\0{_PRIVATE}{openid}"


def _table(home: Home, bot_id: str) -> Json:
    """The file's content, converted to version 2, whose keys begin with the bot's id."""
    path = bindings_path(home)
    try:
        table: Json = loads(retrying(path.read_bytes))
        if table["version"] not in (1, 2):
            raise ValueError(f"version {table['version']}")
        entries = {
            key if "\0" in key else f"{entry.get('botId') or bot_id}\0{key}": entry
            for key, entry in table["bindings"].items()
        }
    except (FileNotFoundError, NotADirectoryError):
        return {"version": 2, "bindings": {}}
    except (OSError, ValueError, LookupError, TypeError, AttributeError, RecursionError) as error:
        cause = phrase("{path} cannot be read ({reason}).", path=str(path), reason=str(error))
        raise Refusal(Code.UNREADABLE, cause, phrase("It was left alone. Correct it, or move it away.")) from error
    return {**table, "version": 2, "bindings": entries}


def _write(home: Home, table: Json) -> None:
    path = bindings_path(home)
    with (
        refusing_os_errors(Code.WRITE_FAILED, path, phrase("Check the folder's permissions.")),
        replacing(path) as file,
    ):
        file.write(dumps(table))
