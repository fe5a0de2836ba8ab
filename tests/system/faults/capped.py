"""As a program: runs each command in a JSON list under a cap on memory and processor time, and prints the results."""

import json
import resource
import sys

from click.testing import CliRunner

from dsh_workbench.cli import root

MEMORY_BYTES = 1 << 30
PROCESSOR_SECONDS = 30

if __name__ == "__main__":
    resource.setrlimit(resource.RLIMIT_AS, (MEMORY_BYTES, MEMORY_BYTES))
    resource.setrlimit(resource.RLIMIT_CPU, (PROCESSOR_SECONDS, PROCESSOR_SECONDS))
    results = [CliRunner().invoke(root, command, catch_exceptions=False) for command in json.loads(sys.argv[1])]
    print(json.dumps([[result.exit_code, result.output[:2000]] for result in results]))
