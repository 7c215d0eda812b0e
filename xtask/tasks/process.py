"""Running other programs."""

from __future__ import annotations

import os
import shlex
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
CORES = len(os.sched_getaffinity(0))


class TaskError(Exception):
    """Its message names the cause and, where there is one, the remedy."""


def say(message: str) -> None:
    print(f"xtask: {message}", file=sys.stderr, flush=True)


def run(*command: str | Path) -> None:
    """Runs a command in the project's root, on our own streams."""
    status = subprocess.run(command, cwd=ROOT, check=False).returncode
    if status != 0:
        raise TaskError(f"`{shlex.join(map(str, command))}` failed with status {status}")


def capture(*command: str | Path) -> subprocess.CompletedProcess[str]:
    """Runs a command that may fail. Both of its output streams are in the result's `stdout`."""
    return subprocess.run(
        command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace", check=False
    )


def search_first(folder: Path) -> None:
    """Puts a folder ahead of the others in PATH, for all that we start from now on."""
    os.environ["PATH"] = f"{folder}:{os.environ.get('PATH', os.defpath)}"
