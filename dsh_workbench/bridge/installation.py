"""Installs, inspects and removes the bridge in a DSH home."""

import shutil
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from hashlib import sha256
from importlib.resources import files
from pathlib import Path

import msgspec
import yaml

from dsh_workbench.bridge import patch_file
from dsh_workbench.bridge.layout import layout_of
from dsh_workbench.bridge.status import Status, why_absent, without_bridge
from dsh_workbench.engines.actions.flush import flush_queues
from dsh_workbench.engines.base.codes import Code
from dsh_workbench.engines.base.documents import describe
from dsh_workbench.engines.base.errors import Phrase, Refusal, phrase, refusing_os_errors
from dsh_workbench.engines.base.files import load_record, remove, replacing, retrying, save_record
from dsh_workbench.engines.base.jsontext import dumps
from dsh_workbench.engines.base.paths import link_target, plain
from dsh_workbench.engines.dsh.environment import Environment
from dsh_workbench.engines.dsh.home import Home
from dsh_workbench.engines.dsh.lock import held_logs
from dsh_workbench.engines.dsh.presence import live_bridges, live_reports, past_reports
from dsh_workbench.engines.dsh.releases import EXPORTS
from dsh_workbench.engines.log.backups import COUNT_VARIABLE, FOLDER_VARIABLE

_PASSED_ON = (FOLDER_VARIABLE, COUNT_VARIABLE, "XDG_DATA_HOME")
_HOT_LOAD_SECONDS = 10
"""`dsh web` loads a new entry by itself, within about five."""


class _Launch(msgspec.Struct, rename="camel"):
    """`launch.json`, which the plugin reads."""

    command: list[str]
    shared: str
    """Read only by the plugin of an earlier release, which a running DSH may still have loaded."""
    env: dict[str, str]
    exports: dict[str, list[str]] = {}
    inserted: str = ""
    """The text that we put into the patch file. The file itself is never copied, as it can hold keys."""
    created_patch_file: bool = False


class Installation:
    def __init__(self, env: Environment) -> None:
        self._env = env
        self.patch = env.home.root / "cordis.patch.yml"
        self._module = env.home.bridge_module
        self._folder, self._launch = self._module.parent, self._module.with_name("launch.json")

    def is_installed(self) -> bool:
        with self._editing():
            return self._module.exists() and patch_file.has_entry(self._patch_text())

    def status(self) -> Status:
        home, installed = self._env.home, self.is_installed()
        launch, reports = self._stored_launch(), live_reports(home)
        error = _python_error(launch) if installed and launch else None
        restart_needed = not_loaded = is_current = False
        if installed:
            with self._editing():
                loadable = retrying(self._module.read_bytes)
                installed_at = max(path.stat().st_mtime for path in (self._module, self.patch))
            is_current = loadable == _plugin_source(home) and launch is not None and launch.exports == EXPORTS
            restart_needed, not_loaded = why_absent(home, installed_at)
            restart_needed |= any(report.plugin != sha256(loadable).hexdigest() for report in reports)
        since = self._launch.stat().st_mtime if launch else 0  # installing again may have mended an earlier failure
        failures = (report.python_error for report in reports if report.python_failed_at > since)
        return Status(
            installed,
            is_current and not error,
            error or next(failures, None),
            reports,
            next(iter(past_reports(home)), None),
            restart_needed,
            not_loaded,
            home.shared.ids_with_waiting_jobs(),
        )

    def install(self) -> Status:
        home = self._env.home
        if not home.root.is_dir():
            raise Refusal(
                Code.NOT_FOUND,
                phrase("There is no DSH home at {path}.", path=str(home.root)),
                phrase("Run DSH once, or pass --home."),
            )
        with self._editing():
            text = self._patch_text()
            earlier = self._stored_launch()
            environ = {name: self._env.environ[name] for name in _PASSED_ON if name in self._env.environ}
            # -P keeps the workspace's own files off Python's path.
            command = [sys.executable, "-P", "-m", "dsh_workbench.bridge", str(home.root)]
            launch = _Launch(command, plain(home.shared.root), environ, EXPORTS)
            patched = text
            if not patch_file.has_entry(text):
                at, launch.inserted = patch_file.insertion(text, self._entry_name())
                launch.created_patch_file = not self.patch.exists()
                patched = text[:at] + launch.inserted + text[at:]
                if not patch_file.has_entry(patched):
                    raise ValueError("there is no safe place for a new entry")
            elif earlier:
                launch.inserted, launch.created_patch_file = earlier.inserted, earlier.created_patch_file
            save_record(self._launch, launch)
            _write(self._module, _plugin_source(home))
            _write(self.patch, patched.encode())
        deadline = time.monotonic() + (_HOT_LOAD_SECONDS if patched != text else 0)
        while any(process.is_web for process in without_bridge(home)) and time.monotonic() < deadline:
            time.sleep(0.2)
        return self.status()

    def remove(self) -> Phrase:
        """Removes the bridge. Queued jobs are written first, as nothing would apply them afterwards."""
        home = self._env.home
        for flushed in list(flush_queues(self._env)):
            if flushed.refusal and flushed.session_id in home.shared.ids_with_waiting_jobs():
                raise flushed.refusal
        held = {log.id for log in held_logs(home.logs())}.intersection(home.shared.ids_with_waiting_jobs())
        if held:
            raise Refusal(
                Code.BUSY,
                phrase("DSH still holds {sessions}, with changes queued.", sessions=", ".join(sorted(held))),
                phrase("Quit DSH and try again, or cancel those changes."),
            )
        in_database = {log.id for log in home.logs() if log.in_database}
        waiting = in_database.intersection(home.shared.ids_with_waiting_jobs())
        if waiting:
            raise Refusal(
                Code.IN_DATABASE,
                phrase(
                    "Changes are queued for {sessions}, which only the bridge can write.",
                    sessions=", ".join(sorted(waiting)),
                ),
                phrase("Send each a message in DSH and try again, or cancel those changes."),
            )
        with self._editing():
            launch, text = self._stored_launch(), self._patch_text()
            restored = patch_file.without_entry(text, launch.inserted if launch else "")
            if patch_file.has_entry(restored):
                raise ValueError("the entry is there twice")
            if launch and launch.created_patch_file and not restored.strip():
                remove(self.patch)
            elif restored != text:
                _write(self.patch, restored.encode())
            if self._folder.exists():
                retrying(lambda: shutil.rmtree(self._folder))
        if live_bridges(home):
            return phrase("The bridge is removed, but stays loaded until DSH restarts.")
        return phrase("The bridge is removed. Strategies are kept, and have no effect without it.")

    def _entry_name(self) -> str:
        """Relative on Windows, as DSH 0.1.2 takes a drive letter for a URL's scheme, and then does not start."""
        relative = self._module.relative_to(self._env.home.root).as_posix()
        return f"./{relative}" if self._module.drive else str(self._module)

    def _stored_launch(self) -> _Launch | None:
        with suppress(Refusal):  # installing writes a new one
            return load_record(self._launch, _Launch)
        return None

    def _patch_text(self) -> str:
        return retrying(self.patch.read_bytes).decode() if self.patch.exists() else ""

    @contextmanager
    def _editing(self) -> Iterator[None]:
        way_out = phrase("The patch file was left as it is. Correct it, then try again.")
        try:
            with refusing_os_errors(Code.WRITE_FAILED, self.patch, phrase("Check the folder's permissions.")):
                yield
        except (yaml.YAMLError, ValueError, RecursionError) as error:
            cause = phrase("{path}: {reason}.", path=str(self.patch), reason=describe(error))
            raise Refusal(Code.INVALID_PATCH, cause, way_out) from error


def _python_error(launch: _Launch) -> str | None:
    """Starts the bridge's Python as DSH would."""
    try:
        done = subprocess.run([*launch.command, "check"], capture_output=True, stdin=subprocess.DEVNULL, timeout=60)
    except (OSError, subprocess.TimeoutExpired) as error:
        return f"{launch.command[0]}: {getattr(error, 'strerror', None) or 'no answer'}"
    lines = done.stderr.decode(errors="replace").strip().splitlines() or [f"exit status {done.returncode}"]
    return lines[-1][:300] if done.returncode else None


def _plugin_source(home: Home) -> bytes:
    source = files(__package__).joinpath("bridge.mjs").read_bytes()
    return source.replace(b"const layout = {}", b"const layout = " + dumps(layout_of(home), indent=2), 1)


def _write(path: Path, content: bytes) -> None:
    """Leaves an equal file untouched, as DSH may reload what changes. A link and a mode stay as they are."""
    target = link_target(path)
    mode = target.stat().st_mode if target.exists() else None
    if mode is None or retrying(target.read_bytes) != content:
        with replacing(target) as file:
            file.write(content)
        if mode is not None:
            target.chmod(mode)
