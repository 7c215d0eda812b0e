"""Runs the suites that use only CUDA's public interface on the GPU at hand, and writes a report.

On an NVIDIA GPU nothing of ours is built: the run checks the suites themselves, and needs only nvcc and Python.
"""

from __future__ import annotations

import ctypes
import datetime
import os
import platform
import sys
import time
from dataclasses import dataclass
from pathlib import Path

from tasks import build, install
from tasks.process import CORES, TaskError, capture, say

SUITES = {
    "ptx": ["tests/conformance/ptx/run.py", "check"],
    "driver": ["tests/conformance/driver/run.py", "check"],
    "workloads": ["tests/workloads/run.py", "--jobs", str(CORES)],
}
# Our device presents compute capability 8.6.
OUR_TARGET = 86


@dataclass(frozen=True)
class Gpu:
    description: str
    launcher: list[str]
    newest_target: int


@dataclass(frozen=True)
class Outcome:
    suite: str
    passed: bool
    output: str
    seconds: float

    @property
    def summary(self) -> str:
        return self.output.strip().rpartition("\n")[2] or "no output"


def nvidia_gpu() -> Gpu | None:
    # Without this check we could mistake our own libcuda for NVIDIA's.
    if not Path("/dev/nvidiactl").exists():
        return None
    driver = ctypes.CDLL("libcuda.so.1")
    name = ctypes.create_string_buffer(256)
    version, major, minor = ctypes.c_int(), ctypes.c_int(), ctypes.c_int()
    if driver.cuInit(0) != 0 or driver.cuDeviceGetName(name, len(name), 0) != 0:
        return None
    driver.cuDriverGetVersion(ctypes.byref(version))
    driver.cuDeviceComputeCapability(ctypes.byref(major), ctypes.byref(minor), 0)
    description = f"{name.value.decode()}, on NVIDIA's driver for CUDA {version.value / 1000:.1f}"
    return Gpu(description, launcher=[], newest_target=major.value * 10 + minor.value)


def our_gpu(build_dir: Path) -> Gpu:
    build.build(build_dir, [])
    zluda = str(build_dir / "bin/zluda")
    info = capture(zluda, "info")
    if info.returncode != 0:
        raise TaskError(f"there is no GPU to verify:\n{info.stdout}")
    return Gpu(info.stdout.strip(), launcher=[zluda, "--"], newest_target=OUR_TARGET)


def run_suite(suite: str, gpu: Gpu) -> Outcome:
    say(f"running the {suite} suite")
    selection = ["--max-target", str(gpu.newest_target)] if suite == "ptx" else []
    start = time.monotonic()
    result = capture(*gpu.launcher, sys.executable, *SUITES[suite], *selection)
    outcome = Outcome(suite, result.returncode == 0, result.stdout, time.monotonic() - start)
    print(f"{suite}: {outcome.summary}", flush=True)
    return outcome


def render(gpu: Gpu, outcomes: list[Outcome]) -> str:
    lines = [
        "# Verification report",
        "",
        f"Made on {datetime.date.today()}, on {platform.platform()}, with this GPU:",
        "",
        f"```\n{gpu.description}\n```",
        "",
        "| Suite | Result | Cases | Seconds |",
        "| --- | --- | --- | ---: |",
        *(f"| {o.suite} | {'pass' if o.passed else 'FAIL'} | {o.summary} | {o.seconds:.0f} |" for o in outcomes),
    ]
    for outcome in outcomes:
        lines += ["", f"## {outcome.suite}", "", f"```\n{outcome.output.strip()}\n```"]
    return "\n".join(lines) + "\n"


def verify(build_dir: Path, suites: list[str], report: Path | None) -> None:
    # Naming one of our devices settles it on a machine that has both makes.
    chosen = os.environ.get("ZLUDA_DEVICE", "auto") not in ("", "auto")
    gpu = (None if chosen else nvidia_gpu()) or our_gpu(build_dir)
    print(gpu.description, flush=True)
    if "workloads" in suites:
        os.environ["NVCC"] = str(install.provide_nvcc())
    outcomes = [run_suite(suite, gpu) for suite in suites]

    report = report or build_dir / "verify-report.md"
    report.parent.mkdir(parents=True, exist_ok=True)
    report.write_text(render(gpu, outcomes), encoding="utf-8")
    say(f"the report is in {report}")
    failed = [outcome.suite for outcome in outcomes if not outcome.passed]
    if failed:
        raise TaskError(f"these suites failed: {', '.join(failed)}")
