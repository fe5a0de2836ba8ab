"""Runs Windows Python, with the real Windows DSH, under Wine: `windows.py FOLDER ARGUMENT...`.

FOLDER keeps the installation between runs. It needs x86-64 Linux with `wine`, `ld` and `micromamba`.
"""

import os
import shutil
import subprocess
import sys
import tomllib
from pathlib import Path

PROJECT = Path(__file__).resolve().parents[1]
PYTHON = "3.12"
TEST_TOOLS = ("deepseek-harness-sdk", "hypothesis", "pytest", "quickjs-ng")


def requirements() -> list[str]:
    project = tomllib.loads((PROJECT / "pyproject.toml").read_text("utf-8"))["project"]
    tools = [line for line in project["optional-dependencies"]["dev"] if line.startswith(TEST_TOOLS)]
    return [*project["dependencies"], *tools, "colorama"]  # pip skips Windows-only dependencies when run on Linux


def install(folder: Path) -> None:
    python = folder / "python"
    packages = python / "Lib" / "site-packages"
    conda = ["--platform", "win-64", "--override-channels", "--channel", "conda-forge", f"python={PYTHON}"]
    subprocess.run(["micromamba", "create", "-qy", "-r", folder / "conda", "-p", python, *conda], check=True)
    for leftover in (folder / "conda", python / "lib"):  # Wine would take `lib` for `Lib`
        shutil.rmtree(leftover, ignore_errors=True)
    wheels = ["--platform", "win_amd64", "--python-version", PYTHON, "--only-binary", ":all:", "--no-compile"]
    subprocess.run([sys.executable, "-m", "pip", "install", "-q", "-t", packages, *wheels, *requirements()], check=True)
    (packages / "project.pth").write_text(f"Z:{PROJECT}\n", "utf-8")
    fill_gaps_of_wine_8(python, packages)
    wine(folder, "winecfg", "-v", "win10")


def fill_gaps_of_wine_8(python: Path, packages: Path) -> None:
    # Python falls back on older calls where these two are absent; Wine has only stubs, which crash.
    (python / "DLLs" / "_wmi.pyd").unlink()
    (packages / "no_copyfile2.pth").write_text("import _winapi; _winapi.__dict__.pop('CopyFile2', None)\n")
    # Rust extensions link to a DLL that Wine lacks, for one function that another DLL has under another name.
    exports = python / "forward.def"
    exports.write_text("EXPORTS\nProcessPrng = advapi32.SystemFunction036\n")
    subprocess.run(
        ["ld", "-m", "i386pep", "-shared", "-e0", exports, "-o", python / "bcryptprimitives.dll"], check=True
    )
    # Node's sockets fail on a keep-alive option.
    (python / "sockets.cjs").write_text(
        "process.binding('tcp_wrap').TCP.prototype.setKeepAlive = function () { return 0 }\n"
    )
    # V8 needs more of VirtualAlloc2 than Wine has, and does without if it cannot find the function.
    for program in packages.rglob("deepseek-harness-sdk-runtime-win-x64.exe"):
        program.write_bytes(program.read_bytes().replace(b"VirtualAlloc2\0", b"VirtualAllocX\0"))


def wine(folder: Path, *command: str) -> int:
    environ = os.environ | {
        "WINEPREFIX": str(folder / "prefix"),
        "WINEDEBUG": "-all",
        "WINEDLLOVERRIDES": "mscoree,mshtml,winedbg.exe,winemenubuilder.exe=",
        "WINEPATH": f"Z:{folder}/python",
        "NODE_OPTIONS": f'--no-deprecation --require "Z:{folder}/python/sockets.cjs"',
        "LC_ALL": "C.UTF-8",
    }
    # Through a pipe, as Python under Wine cannot write to a file that it inherits.
    streams = {"stdin": subprocess.DEVNULL, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
    process = subprocess.Popen(["wine", *command], env=environ, **streams)
    relay = subprocess.Popen(["cat"], stdin=process.stdout)
    try:
        return process.wait()
    finally:
        for option in ("--kill", "--wait"):
            subprocess.run(["wineserver", option], env=environ, check=False)
        relay.wait()
        for scratch in folder.glob("prefix/drive_c/users/*/Temp/pytest-of-*"):  # Wine cannot delete the links in it
            shutil.rmtree(scratch)


def main() -> int:
    folder = Path(sys.argv[1]).resolve()
    stamp, wanted = folder / "installed", "\n".join([str(PROJECT), *requirements(), Path(__file__).read_text("utf-8")])
    if not stamp.exists() or stamp.read_text("utf-8") != wanted:
        if missing := [program for program in ("wine", "ld", "micromamba") if not shutil.which(program)]:
            sys.exit(f"Install {' and '.join(missing)} first: see Tests in docs/architecture.md.")
        for part in ("python", "prefix"):
            shutil.rmtree(folder / part, ignore_errors=True)
        install(folder)
        stamp.write_text(wanted, "utf-8")
    return wine(folder, "python", *sys.argv[2:])


if __name__ == "__main__":
    sys.exit(main())
