"""Installs, inspects and removes the bridge in a DSH home."""

import shutil
import sys
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import asdict, dataclass
from importlib.resources import files
from pathlib import Path

import msgspec
import yaml

from dsh_workbench.bridge import patch_file
from dsh_workbench.engines.curation.flush import flush_queues
from dsh_workbench.engines.curation.queue import queued_session_ids
from dsh_workbench.engines.documents import describe
from dsh_workbench.engines.jsontext import Json
from dsh_workbench.engines.log.backups import COUNT_VARIABLE, FOLDER_VARIABLE
from dsh_workbench.engines.log.lock import held_logs
from dsh_workbench.engines.presence import is_bridged, live_bridges
from dsh_workbench.engines.refusal import Phrase, Refusal, refusing_os_errors, say
from dsh_workbench.engines.storage import load_record, replacing, save_record
from dsh_workbench.engines.workbench import Workbench

_PASSED_ON = (FOLDER_VARIABLE, COUNT_VARIABLE, "XDG_DATA_HOME")


class _Launch(msgspec.Struct, rename="camel"):
    """`launch.json`, which the plugin reads."""

    command: list[str]
    shared: str
    env: dict[str, str]
    inserted: str = ""
    """The text that we put into the patch file. The file itself is never copied, as it can hold keys."""
    created_patch_file: bool = False


@dataclass(frozen=True)
class Status:
    installed: bool
    up_to_date: bool
    """Whether the installed plugin is this version's, and its Python still exists."""
    running: int
    """In how many DSH processes."""
    restart_needed: bool
    """Whether a DSH without the bridge holds a session."""
    queued: list[str]

    def as_json(self) -> Json:
        return asdict(self)

    @property
    def advice(self) -> Phrase:
        if not self.installed:
            return say("The bridge is not installed, so strategies have no effect in DSH.")
        if not self.up_to_date:
            return say("The bridge is from another installation of dsh-workbench; install it again.")
        if self.restart_needed:
            return say("The bridge is installed. DSH is running without it, and must restart.")
        if self.running:
            return say("The bridge is running in DSH; no restart is needed.")
        return say("The bridge is installed, and loads when DSH next starts. Restart DSH if it is running.")


class Installation:
    def __init__(self, bench: Workbench) -> None:
        self._bench = bench
        self.patch = bench.home.root / "cordis.patch.yml"
        self._module = bench.home.bridge_module
        self._folder, self._launch = self._module.parent, self._module.with_name("launch.json")

    def is_installed(self) -> bool:
        with self._editing():
            return self._module.exists() and patch_file.has_entry(self._patch_text())

    def status(self) -> Status:
        home, installed = self._bench.home, self.is_installed()
        launch = load_record(self._launch, _Launch)
        up_to_date = installed and launch is not None and Path(launch.command[0]).exists()
        with self._editing():
            up_to_date = up_to_date and self._module.read_bytes() == _plugin_source()
        unbridged = installed and not all(map(is_bridged, held_logs(home.logs())))
        return Status(installed, up_to_date, len(live_bridges(home)), unbridged, queued_session_ids(home))

    def install(self) -> Phrase:
        """Returns whether DSH must restart."""
        home = self._bench.home
        if not home.root.is_dir():
            raise Refusal(
                "not-found",
                say("There is no DSH home at {path}.", path=str(home.root)),
                say("Run DSH once, or pass --home."),
            )
        with self._editing():
            text = self._patch_text()
            earlier = load_record(self._launch, _Launch)
            environ = {name: self._bench.environ[name] for name in _PASSED_ON if name in self._bench.environ}
            # -P keeps the workspace's own files off Python's path.
            launch = _Launch(
                [sys.executable, "-P", "-m", "dsh_workbench.bridge", str(home.root)], str(home.shared), environ
            )
            patched = text
            if not patch_file.has_entry(text):
                at, launch.inserted = patch_file.insertion(text, str(self._module))
                launch.created_patch_file = not self.patch.exists()
                patched = text[:at] + launch.inserted + text[at:]
                if not patch_file.has_entry(patched):
                    raise ValueError("there is no safe place for a new entry")
            elif earlier:
                launch.inserted, launch.created_patch_file = earlier.inserted, earlier.created_patch_file
            is_upgrade = self._module.exists() and (launch != earlier or self._module.read_bytes() != _plugin_source())
            save_record(self._launch, launch)
            _write(self._module, _plugin_source())
            _write(self.patch, patched.encode())
        status = self.status()
        return (
            say("The bridge is updated. DSH must restart to use it.")
            if is_upgrade and status.running
            else status.advice
        )

    def remove(self) -> Phrase:
        """First writes whatever is queued, which nothing would apply afterwards."""
        home = self._bench.home
        for flushed in list(flush_queues(self._bench)):
            if flushed.refusal and flushed.session_id in queued_session_ids(home):
                raise flushed.refusal
        if held := {log.id for log in held_logs(home.logs())}.intersection(queued_session_ids(home)):
            raise Refusal(
                "busy",
                say("DSH still holds {sessions}, with changes queued.", sessions=", ".join(sorted(held))),
                say("Quit DSH and try again, or cancel those changes."),
            )
        with self._editing():
            launch, text = load_record(self._launch, _Launch), self._patch_text()
            restored = patch_file.without_entry(text, launch.inserted if launch else "")
            if patch_file.has_entry(restored):
                raise ValueError("the entry is there twice")
            if launch and launch.created_patch_file and not restored.strip():
                self.patch.unlink(missing_ok=True)
            elif restored != text:
                _write(self.patch, restored.encode())
            if self._folder.exists():
                shutil.rmtree(self._folder)
        if live_bridges(home):
            return say("The bridge is removed, but stays loaded until DSH restarts.")
        return say("The bridge is removed. Strategies are kept, and have no effect without it.")

    def _patch_text(self) -> str:
        return self.patch.read_bytes().decode() if self.patch.exists() else ""

    @contextmanager
    def _editing(self) -> Iterator[None]:
        way_out = say("The patch file was left as it is. Correct it, then try again.")
        try:
            with refusing_os_errors("write-failed", self.patch, say("Check the folder's permissions.")):
                yield
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            cause = say("{path}: {reason}.", path=str(self.patch), reason=describe(error))
            raise Refusal("invalid-patch", cause, way_out) from error


def _plugin_source() -> bytes:
    return files(__package__).joinpath("bridge.mjs").read_bytes()


def _write(path: Path, content: bytes) -> None:
    """Leaves an equal file untouched, as DSH may reload what changes. A link and a mode stay as they are."""
    target = path.resolve()
    mode = target.stat().st_mode if target.exists() else None
    if mode is None or target.read_bytes() != content:
        with replacing(target) as file:
            file.write(content)
        if mode is not None:
            target.chmod(mode)
