"""Loads and saves a character: dsh-hds-interlude's state file, and the workbench's own settings for the session.

Loading also brings the state's times and turn count up to the end of the log; see `fold_timing`.
"""

import re
from collections.abc import Iterator
from contextlib import AbstractContextManager, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import msgspec

from dsh_workbench.engines.base import file_lock
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.errors import Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import (
    load_record,
    make_private_folder,
    open_to_read,
    remove,
    replacing,
    retrying,
    save_record,
)
from dsh_workbench.engines.base.jsontext import Json, dumps, loads
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.names import encode_name
from dsh_workbench.engines.interlude import dsh_hds_interlude
from dsh_workbench.engines.interlude.character import Character
from dsh_workbench.engines.interlude.config import Config
from dsh_workbench.engines.interlude.state import State
from dsh_workbench.engines.log.session import Session

_MAX_BYTES = 64 << 20
_BACKUPS = 20
_HAN = re.compile("[\u4e00-\u9fff]")


class OwnSettings(msgspec.Struct, frozen=True):
    config: Json = {}
    """Only what differs from dsh-hds-interlude's configuration."""


def own_settings(home: Home, session_id: str) -> OwnSettings | None:
    return load_record(home.shared.session(session_id).interlude_settings, OwnSettings)


def inherited_config(home: Home) -> Json:
    return _plugin_setup(home).configuration


def checked_config(home: Home, own: Json) -> Config:
    return Config.validated(**dsh_hds_interlude.merged(inherited_config(home), own))


def change_stamp(home: Home, session_id: str) -> object:
    """Differs once the state, our settings or the outbox have been written."""
    return _stamps(
        [
            home.interlude_file(session_id),
            *home.shared.session(session_id).folder.glob("*.json"),
            home.shared.wake_up_flag(session_id),
        ]
    )


def no_state() -> Refusal:
    return Refusal(
        Code.NOT_FOUND, phrase("This session has no interlude state."), phrase("Start one in the Interlude screen.")
    )


def load_character(session: Session) -> Character | None:
    """None if the session has no state. The state's times are brought up to the log's end, but not saved."""
    home = session.log.home
    if (state := load_state(home, session.id)) is None:
        return None
    own = own_settings(home, session.id)
    try:
        config = checked_config(home, own.config if own else {})
    except Refusal as refusal:
        cause = phrase("The interlude settings are not valid: {reason}", reason=refusal.cause)
        raise Refusal(
            Code.INVALID_SETTINGS, cause, phrase("Correct that key of hds-interlude in DSH's configuration.")
        ) from refusal
    fold_timing(state, session)
    language: str = config.language
    if language == "auto":
        story = "".join(map(str, config.story.model_dump().values()))
        language = "zh" if _HAN.search(story if config.story != Config().story else session.title) else "en"
    is_roleplay = own is not None or state.roleplay or not config.runtime.roleplay_only or _has_preset(session)
    is_run = is_roleplay and config.enabled and not _plugin_setup(home).owns_state
    return Character(state, config, language, is_run, is_run and home.shared.wake_up_flag(session.id).exists())


def character_as_saved(home: Home, session_id: str, inherited: Json) -> Character | None:
    """The character without reading its log, which is good only for asking whether anything is due."""
    if (state := load_state(home, session_id)) is None:
        return None
    own = own_settings(home, session_id) or OwnSettings()
    return Character(state, Config.validated(**dsh_hds_interlude.merged(inherited, own.config)), "en", True, True)


def running_character(session: Session) -> Character | None:
    """The character, if the workbench runs it.

    An unreadable state is refused only if the character was started or set up in the workbench.
    """
    try:
        character = load_character(session)
    except Refusal:
        home = session.log.home
        if home.shared.session(session.id).interlude_settings.exists() and not dsh_hds_interlude.owns_state(home):
            raise
        return None
    return character if character and character.is_run else None


@contextmanager
def changing(env: Environment, session: Session) -> Iterator[Character]:
    """The character as it is on disk now, under a lock; saved if the block ends without error."""
    home = session.log.home
    with locked(home, session.id):
        stored = load_state(home, session.id)
        if stored is None or (character := load_character(session)) is None:
            raise no_state()
        # The bridge may have counted rows that were logged after `session` was read.
        if session.next_seq < stored.last_seen_seq and not session.is_live:
            character.state = stored.model_copy(deep=True)
        before = character.state.as_json()
        yield character
        if character.state.as_json() != before:
            write_state(env, home, session.id, character.state)


def start_character(env: Environment, session: Session) -> None:
    """Makes the session role-play, keeping any state that it has."""
    home = session.log.home
    with locked(home, session.id):
        state = load_state(home, session.id) or State.validated(version=1, facts=[], overlay=[], intents=[])
        state.roleplay = True
        fold_timing(state, session)
        write_state(env, home, session.id, state)
        save_record(home.shared.session(session.id).interlude_settings, own_settings(home, session.id) or OwnSettings())


def set_wake_ups(session: Session, on: bool) -> None:
    flag = session.log.home.shared.wake_up_flag(session.id)
    with refusing_os_errors(Code.WRITE_FAILED, flag, phrase("Check the folder's permissions.")):
        if on:
            make_private_folder(flag.parent)
            flag.touch(0o600)
        else:
            remove(flag)


def write_state(env: Environment, home: Home, session_id: str, state: State) -> None:
    path = home.interlude_file(session_id)
    if path.exists() and dsh_hds_interlude.owns_state(home) and dsh_hds_interlude.is_dsh_running(home):
        raise Refusal(
            Code.BUSY,
            phrase("dsh-hds-interlude is installed and DSH is running, so it would overwrite this change."),
            phrase("Quit DSH and try again."),
        )
    state.session_id = session_id
    with refusing_os_errors(
        Code.WRITE_FAILED, path, phrase("The state is as it was. Free some space, then try again.")
    ):
        _back_up(env, path)
        with replacing(path) as file:
            file.write(dumps(state.as_json()))


def load_state(home: Home, session_id: str) -> State | None:
    path = home.interlude_file(session_id)
    try:
        with open_to_read(path) as file:
            data = file.read(_MAX_BYTES + 1)
        if len(data) > _MAX_BYTES:
            raise ValueError("larger than 64 MiB")
        state = State.validated(**loads(data))
        if state.session_id not in ("", session_id):
            raise ValueError(f"it belongs to session {state.session_id}")
    except (FileNotFoundError, NotADirectoryError):
        return None
    except (OSError, ValueError, TypeError, OverflowError, RecursionError, Refusal) as error:
        cause = phrase("{path} cannot be read ({reason}).", path=str(path), reason=str(error).rstrip(".")[:200])
        raise Refusal(
            Code.UNREADABLE, cause, phrase("It was left alone. Correct it, or put back a copy from the backups folder.")
        ) from error
    return state


@contextmanager
def naming_backups(env: Environment, session: Session) -> Iterator[None]:
    """If the state is unreadable, the refusal also says where its backups are."""
    try:
        yield
    except Refusal as refusal:
        path = session.log.home.interlude_file(session.id)
        if refusal.cause.fields.get("path") != str(path):
            raise
        folder = _backup_folder(env, path)
        if folder.is_dir():
            way_out = phrase("It was left alone. Correct it, or put back a copy from {folder}.", folder=str(folder))
        else:
            way_out = phrase(
                "It was left alone, and there is no backup of it. Correct it, or move it away to start afresh."
            )
        raise Refusal(refusal.code, refusal.cause, way_out) from refusal


def _backup_folder(env: Environment, path: Path) -> Path:
    return env.backup_folder / "interlude" / path.stem


def _back_up(env: Environment, path: Path) -> None:
    if path.exists():
        folder = _backup_folder(env, path)
        older = sorted(folder.glob("[0-9]" * 8 + ".json"))
        number = int(older[-1].stem) + 1 if older else 1
        with replacing(folder / f"{number:08}.json") as file:
            file.write(retrying(path.read_bytes))
        for backup in older[: 1 - _BACKUPS]:
            remove(backup)


def locked(home: Home, session_id: str) -> AbstractContextManager[None]:
    way_out = phrase("The state is as it was. Free some space, then try again.")
    return file_lock.locked(home.shared.session(session_id).folder, "interlude.lock", way_out)


def _has_preset(session: Session) -> bool:
    folder = session.log.home.root / ".agent-presets" / encode_name(session.header.get("agentPreset") or "-")
    return any((folder / name).exists() for name in ("preset.yml", "agent.cordis.yml"))


def _stamps(paths: list[Path]) -> tuple[tuple[Path, int, int], ...]:
    stamps = []
    for path in paths:
        with suppress(OSError):
            stat = path.stat()
            stamps.append((path, stat.st_mtime_ns, stat.st_size))
    return tuple(stamps)


class _PluginSetup(NamedTuple):
    configuration: Json
    owns_state: bool


def _plugin_setup(home: Home) -> _PluginSetup:
    return _read_plugin_setup(home, _stamps(dsh_hds_interlude.configuration_files(home)))


@lru_cache(maxsize=4)
def _read_plugin_setup(home: Home, _stamps: object) -> _PluginSetup:
    """Cached until a file changes, as parsing DSH's YAML would be most of the cost of each key and request."""
    return _PluginSetup(dsh_hds_interlude.configuration(home), dsh_hds_interlude.owns_state(home))


def fold_timing(state: State, session: Session) -> None:
    """Updates who spoke when, and the turn count, from the rows that the state has not seen.

    Only a person's messages count as the user's, those from QQ included. A plugin's do not, nor do a curation's rows.
    """
    timeline, end = session.timeline, session.next_seq - len(session.closing_rows)
    if state.last_seen_seq > end:  # the log was put back to an earlier one
        state.last_seen_seq = state.turns = 0
        state.last_user_at = state.previous_user_at = state.last_assistant_at = None
    cursor = state.last_seen_seq
    for seq, time in timeline.last_prompts:
        if seq >= cursor:
            state.previous_user_at, state.last_user_at = state.last_user_at, time
    if timeline.last_reply and timeline.last_reply[0] >= cursor:
        state.last_assistant_at = max(timeline.last_reply[1], state.last_assistant_at or 0)
    state.turns += sum(cursor <= turn.seq < end for turn in timeline.turns_since(cursor))
    state.last_seen_seq = end
