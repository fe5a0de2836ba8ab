"""Runs commands in this process, and says what a home holds as a user would see it."""

import json
import os
from unittest.mock import patch

import pytest
from click.testing import CliRunner

from dsh_workbench.cli import root
from dsh_workbench.engines.dsh.environment import Environment

posix_only = pytest.mark.skipif(os.name != "posix", reason="needs fork, signals and resource limits")

READING = [
    ["list"],
    ["show", "sample"],
    ["stats", "sample"],
    ["request", "sample"],
    ["request", "sample", "--before", "20"],
    ["changes", "sample"],
    ["export", "sample"],
    ["suggest", "sample", "--budget", "90%"],
    ["search", "cache"],
    ["doctor", "sample"],
    ["interlude", "show", "sample"],
    ["tavern", "list", "sample"],
]


def run(env, *arguments):
    """Anything but a refusal is raised."""
    with patch.object(Environment, "of_user", lambda _home=None: env):
        return CliRunner().invoke(root, list(map(str, arguments)), catch_exceptions=False)


def succeed(env, *arguments):
    result = run(env, *arguments)
    assert result.exit_code == 0, result.output
    return result


def write_json(path, value):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(json.dumps(value))
    return path
