"""The real DSH as people run it: `dsh web`, `dsh headless`, and older releases."""

import json
import os
import subprocess
import sys
import time
from collections import deque
from http.client import HTTPConnection
from pathlib import Path

import deepseek_harness_runtime
import pytest

from tests.support.dsh import Dsh, text

_PROGRAM = "runtime/deepseek-harness-sdk-runtime-*"


def _program_in(package):
    return max(package.glob(_PROGRAM), key=lambda path: path.stat().st_size, default=None)


CURRENT = _program_in(Path(deepseek_harness_runtime.__file__).parent)


def older(version):
    """`make test` installs these beside the test tools."""
    program = _program_in(Path(sys.prefix, f"dsh-{version}", "deepseek_harness_runtime"))
    return program or pytest.fail(f"DSH {version} is not installed; run `make test` once")


def _environment(dsh, url, env):
    return {**os.environ, "DSH_HOME": str(dsh.home), "DEEPSEEK_BASE_URL": url, "DEEPSEEK_API_KEY": "no-key", **env}


class WebDsh(Dsh):
    """`browser(action, ...)` does one of the things in `browser.mjs`."""

    def _launch(self, stack, scratch, url, env):
        plugin = {"insert": [{"id": "test-browser", "name": str(Path(__file__).with_name("browser.mjs"))}]}
        no_titles = {"id": "session-title-llm", "disabled": True}
        (scratch / "patch.yml").write_text(json.dumps([plugin, no_titles, *self._patches]))
        port_file, output = scratch / "port", scratch / "output"
        command = [CURRENT, "--profile", "web", "--patch", scratch / "patch.yml", "--no-open", "--port", "0"]
        environ = _environment(self, url, env) | {"TEST_PORT_FILE": str(port_file)}
        with output.open("wb") as file:
            self.process = subprocess.Popen(command, cwd=self.cwd, env=environ, stdout=file, stderr=file)
        stack.callback(self.process.wait, 60)
        stack.callback(self.process.terminate)
        deadline = time.monotonic() + 120
        while not (port_file.exists() and port_file.read_text() and b"token=" in output.read_bytes()):
            assert self.process.poll() is None and time.monotonic() < deadline, output.read_text()
            time.sleep(0.05)
        self._port = int(port_file.read_text())

    def browser(self, *action):
        connection = HTTPConnection("127.0.0.1", self._port, timeout=120)
        connection.request("POST", "/", json.dumps(action))
        answer = json.load(connection.getresponse())
        connection.close()
        assert "error" not in answer, answer
        return answer.get("value")

    def create(self):
        return self.browser("create", str(self.cwd))

    def say(self, session_id, prompt, *replies):
        already = len(self.requests)
        self._prompt, self._script = prompt, deque(replies)
        self.browser("say", session_id, prompt)
        return self.requests[already:]


class HeadlessDsh(Dsh):
    """Each `say` is one run of `dsh headless`."""

    def _launch(self, stack, scratch, url, env):
        self._environ = _environment(self, url, env)

    def say(self, session_id, prompt, *replies):
        already = len(self.requests)
        self._prompt, self._script = prompt, deque(replies or [[text("Noted.")]])
        command = [CURRENT, "headless", "--session-id", session_id, prompt]
        done = subprocess.run(command, cwd=self.cwd, env=self._environ, capture_output=True, text=True, timeout=120)
        assert done.returncode == 0, done.stderr
        return self.requests[already:]
