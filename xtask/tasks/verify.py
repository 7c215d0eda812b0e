"""Runs tests/verify.py on the GPU at hand.

On an NVIDIA GPU nothing of ours is built: the run checks the suites themselves, and needs only nvcc and Python.
"""

from __future__ import annotations

import ctypes
import os
from pathlib import Path

from tasks import build, install
from tasks.process import run

SUITES = ("ptx", "driver", "workloads")


def nvidia_gpu() -> list[str] | None:
    """The options of tests/verify.py for the NVIDIA GPU, if there is one."""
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
    return [f"--nvidia={description}", f"--max-target={major.value * 10 + minor.value}"]


def verify(build_dir: Path, suites: list[str], report: Path | None) -> None:
    # Naming one of our devices settles it on a machine that has both makes.
    chosen = os.environ.get("ZLUDA_DEVICE", "auto") not in ("", "auto")
    gpu = None if chosen else nvidia_gpu()
    if gpu is None:
        build.build(build_dir, [])
        gpu = [f"--zluda={build_dir}/bin/zluda"]
    if "workloads" in suites:
        os.environ["NVCC"] = str(install.provide_nvcc())
    report = (report or build_dir / "verify-report.md").resolve()
    run("python3", "tests/verify.py", *gpu, f"--report={report}", *(f"--suite={suite}" for suite in suites))
