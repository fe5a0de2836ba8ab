import subprocess
import sys

# They are made unimportable rather than looked for afterwards: httpx loads Rich for its own command, if it can.
IMPORT_ALL = """
import importlib, pkgutil, sys
sys.modules.update(textual=None, rich=None)
import dsh_workbench.cli, dsh_workbench.engines as engines
for module in pkgutil.walk_packages(engines.__path__, "dsh_workbench.engines."):
    print(importlib.import_module(module.name).__name__)
"""


def test_engines_and_commands_import_neither_textual_nor_rich():
    result = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "dsh_workbench.engines.log.commit" in result.stdout.split()
