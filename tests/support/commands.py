"""Runs a command in this process."""

import json

from click.testing import CliRunner

from dsh_workbench.cli import root


def run(home, *arguments, status=0):
    outcome = CliRunner().invoke(root, ["--home", str(home.root), *map(str, arguments)], catch_exceptions=False)
    assert outcome.exit_code == status, outcome.output
    return outcome


def ask(home, *arguments, status=0):
    return json.loads(run(home, *arguments, "--json", status=status).stdout)
