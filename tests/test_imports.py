import subprocess
import sys

# They are made unimportable rather than looked for afterwards: httpx loads Rich for its own command, if it can.
IMPORT_ALL = """
import importlib, pkgutil, sys
sys.modules.update(textual=None, rich=None)
for package in map(importlib.import_module, ["dsh_workbench.engines", "dsh_workbench.api", "dsh_workbench.cli"]):
    for module in pkgutil.walk_packages(package.__path__, package.__name__ + "."):
        if not module.name.endswith(".commands.keys"):  # it reads the screens' bindings
            print(importlib.import_module(module.name).__name__)
"""


def test_engines_and_commands_import_neither_textual_nor_rich():
    result = subprocess.run([sys.executable, "-c", IMPORT_ALL], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "dsh_workbench.engines.log.commit" in result.stdout.split()
