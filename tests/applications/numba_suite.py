"""Runs whole modules of numba-cuda's own tests. Passes if 95% of the cases that pass on NVIDIA hardware do.

numba_excluded.txt lists those that fail or are skipped on an H100, as `--all` printed them there.
"""

import argparse
import importlib
import multiprocessing
import os
import sys
import tempfile
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path

import numpy
import pytest

HERE = Path(__file__).resolve().parent

# Chosen before the first run, for what they ask of the driver and of the device; not by their results.
MODULES = {
    "cudadrv": """array_attr context_stack cuda_array_slicing cuda_devicerecord cuda_driver cuda_memory cuda_ndarray
        deallocations events host_alloc linker managed_alloc module_callbacks pinned streams""",
    "cudapy": """array array_args atomics casting constmem cooperative_groups cuda_array_interface exception intrinsics
        localmem minmax powi record_dtype recursion sm sm_creation sync userexc warp_ops""",
}

numpy.row_stack = numpy.vstack  # NumPy 2.5 dropped this alias, and numba-cuda 0.30 still looks it up.


class Outcomes:
    """A pytest plugin. `problems` has each case's name, with why it did not pass or None."""

    def __init__(self):
        self.problems = {}

    @pytest.fixture(scope="class")
    def initialize_from_pytest_config(self, request):
        """Comes from a conftest.py that the wheel leaves out."""
        request.cls._dump_failed_filechecks = False

    def pytest_runtest_logreport(self, report):
        name = report.nodeid.partition("::")[2]
        if report.failed or report.skipped and not hasattr(report, "context"):
            crash = getattr(report.longrepr, "reprcrash", None)
            reason = crash.message if crash else str(report.longrepr[-1] if report.skipped else report.longrepr)
            self.problems[name] = self.problems.get(name) or reason.strip().splitlines()[0][:200]
        self.problems.setdefault(name, None)


def run_pytest(module):
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())
    outcomes = Outcomes()
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        options = ["-o", "consider_namespace_packages=true", "--assert=plain", "--tb=line"]
        status = pytest.main([*options, "--pyargs", module], plugins=[outcomes])
    if status not in (pytest.ExitCode.OK, pytest.ExitCode.TESTS_FAILED):
        raise RuntimeError(f"pytest could not run {module}: {status!r}")
    return {f"{module.rpartition('.')[2]}::{name}": problem for name, problem in outcomes.problems.items()}


def run_module(module):
    """In a process of its own, so that a broken context harms no other module."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("fork")) as child:
        return child.submit(run_pytest, module).result()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--all", action="store_true", help="count the excluded cases too")
    parser.add_argument("only", nargs="*", metavar="MODULE", help="such as atomics")
    arguments = parser.parse_args()
    modules = [
        f"numba.cuda.tests.{package}.test_{name}"
        for package, names in MODULES.items()
        for name in names.split()
        if name in arguments.only or not arguments.only
    ]
    excluded = set() if arguments.all else set((HERE / "numba_excluded.txt").read_text().splitlines())
    passed = counted = 0
    importlib.import_module("numba.cuda.testing")  # Once for all modules; it does not start CUDA.
    for module in modules:
        cases = {name: problem for name, problem in run_module(module).items() if name not in excluded}
        good = sum(problem is None for problem in cases.values())
        print(f"{module}: {good} of {len(cases)}")
        print(*(f"    {name}  {problem}\n" for name, problem in cases.items() if problem), sep="", end="", flush=True)
        passed, counted = passed + good, counted + len(cases)
    print(f"{passed} of {counted} cases pass")
    if not counted or passed < 0.95 * counted:
        sys.exit("FAIL")
    print("PASS")


if __name__ == "__main__":
    main()
