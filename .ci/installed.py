"""Installs the wheel, and then the repository by its git URL, each into a fresh environment, and uses them."""

import json
import os
import subprocess
import sys
import venv
from pathlib import Path
from tempfile import TemporaryDirectory

CHECKOUT = Path(__file__).resolve().parents[1]
sys.path.insert(0, str(CHECKOUT))

from benchmarks.terminal import running  # noqa: E402

WRITE_DEMO = "from pathlib import Path; from dsh_workbench.demo import demo_environment; demo_environment(Path())"
SESSION = "invoice-rounding"


def try_out(requirement: str, folder: Path) -> None:
    venv.create(folder)
    python, workbench = (str(folder / "bin" / name) for name in ("python", "dsh-workbench"))
    subprocess.run([sys.executable, "-m", "pip", "--python", python, "install", "--quiet", requirement], check=True)
    os.chdir(folder)
    environ = {"PATH": os.environ["PATH"], "HOME": str(folder), "DSH_HOME": str(folder / "home")}
    environ |= {"TERM": "xterm-256color", "LANG": "C.UTF-8"}

    def run(*command: str) -> str:
        return subprocess.run(command, env=environ, check=True, stdout=subprocess.PIPE, encoding="utf-8").stdout

    with running([workbench, "--demo"], environ) as terminal:
        terminal.wait_for(b"Invoice totals")
        terminal.press("\x1bOQ", lambda painted: "会话".encode() in painted)  # F2
    run(python, "-c", WRITE_DEMO)
    before = json.loads(run(workbench, "stats", SESSION, "--json"))["tokens"]
    Path("plan.yaml").write_text(run(workbench, "suggest", SESSION, "--budget", "60%"), "utf-8")
    run(workbench, "apply", SESSION, "plan.yaml")
    assert json.loads(run(workbench, "stats", SESSION, "--json"))["tokens"] <= before * 0.6
    run(workbench, "bridge", "install")
    assert json.loads(run(workbench, "bridge", "status", "--json"))["installed"]
    print(f"{requirement}: the demo, a curation and the bridge work.")


with TemporaryDirectory() as scratch:
    subprocess.run([sys.executable, "-m", "pip", "wheel", "--quiet", "--no-deps", "-w", scratch, CHECKOUT], check=True)
    try_out(str(next(Path(scratch).glob("*.whl"))), Path(scratch, "wheel"))
    if (CHECKOUT / ".git").exists():
        try_out(f"git+{CHECKOUT.as_uri()}", Path(scratch, "git"))
    os.chdir(CHECKOUT)
