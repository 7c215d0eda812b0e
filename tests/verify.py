#!/usr/bin/env python3
"""Runs the suites that use only CUDA's public interface, and writes a report.

`xtask/xtask verify` and `zluda verify` start this.
"""

import argparse
import datetime
import os
import platform
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

HERE = Path(__file__).resolve().parent
SUITES = {
    "ptx": ["conformance/ptx/run.py", "check"],
    "driver": ["conformance/driver/run.py", "check"],
    "workloads": ["workloads/run.py", f"--jobs={len(os.sched_getaffinity(0))}"],
}


@dataclass(frozen=True)
class Outcome:
    suite: str
    passed: bool
    output: str
    seconds: float

    @property
    def summary(self):
        return self.output.strip().rpartition("\n")[2] or "no output"


def capture(*command):
    return subprocess.run(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT, text=True, errors="replace")


def run_suite(suite, options):
    print(f"{suite}: ", end="", flush=True)
    script, *arguments = SUITES[suite]
    if suite == "ptx":
        arguments.append(f"--max-target={options.max_target}")
    if options.filter:
        arguments.append(f"--filter={options.filter}")
    launcher = [options.zluda, "--"] if options.zluda else []
    start = time.monotonic()
    result = capture(*launcher, sys.executable, "-B", HERE / script, *arguments)
    outcome = Outcome(suite, result.returncode == 0, result.stdout, time.monotonic() - start)
    print(outcome.summary, flush=True)
    return outcome


def render(gpu, outcomes):
    lines = [
        "# Verification report",
        "",
        f"Made on {datetime.date.today()}, on {platform.platform()}, with this GPU:",
        "",
        f"```\n{gpu}\n```",
        "",
        "| Suite | Result | Cases | Seconds |",
        "| --- | --- | --- | ---: |",
        *(f"| {o.suite} | {'pass' if o.passed else 'FAIL'} | {o.summary} | {o.seconds:.0f} |" for o in outcomes),
    ]
    for outcome in outcomes:
        lines += ["", f"## {outcome.suite}", "", f"```\n{outcome.output.strip()}\n```"]
    return "\n".join(lines) + "\n"


def describe_gpu(options):
    if options.nvidia:
        return options.nvidia
    info = capture(options.zluda, "info")
    if info.returncode != 0:
        sys.exit(f"there is no GPU to verify:\n{info.stdout}")
    return info.stdout.strip()


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    driver = parser.add_mutually_exclusive_group(required=True)
    driver.add_argument("--zluda", metavar="PATH", help="run on our driver, under this launcher")
    driver.add_argument("--nvidia", metavar="NAME", help="run on the system's driver, whose GPU has this name")
    parser.add_argument("--max-target", type=int, default=86, help="the GPU's compute capability")
    parser.add_argument("--suite", action="append", choices=SUITES, required=True)
    parser.add_argument("--filter", metavar="REGEX", help="only the cases whose names match")
    parser.add_argument("--report", type=Path, required=True)
    options = parser.parse_args()

    # A report that cannot be written should stop us before the work, not after it.
    try:
        options.report.parent.mkdir(parents=True, exist_ok=True)
        options.report.touch()
    except OSError as error:
        sys.exit(f"cannot write the report: {error}; name another with --report")
    gpu = describe_gpu(options)
    print(gpu, flush=True)
    outcomes = [run_suite(suite, options) for suite in options.suite]
    options.report.write_text(render(gpu, outcomes), encoding="utf-8")
    print(f"The report is in {options.report}")
    return 0 if all(outcome.passed for outcome in outcomes) else 1


if __name__ == "__main__":
    sys.exit(main())
