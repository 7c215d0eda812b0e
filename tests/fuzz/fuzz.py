"""Runs random PTX programs through whichever libcuda.so.1 the loader finds.

    fuzz.py record FILE --count 3000   on an NVIDIA GPU: writes a digest of each program's output
    fuzz.py check FILE                 runs the recorded programs and compares
    fuzz.py show SEED [--traced]       prints a program

`record --traces` also runs a twin of each program that logs every result, and keeps a byte of hash for each. With
such a recording, `check` names the first instruction whose result differs.
"""

import argparse
import base64
import ctypes
import functools
import hashlib
import json
import lzma
import struct
import sys
import zlib
from concurrent.futures import ProcessPoolExecutor
from concurrent.futures.process import BrokenProcessPool
from pathlib import Path
from typing import Any, NotRequired, TypedDict

from generator import INPUT_BYTES, LOG_ENTRIES, THREADS, Program, generate

FORMAT_VERSION = 1
LOG_BYTES = 16 * LOG_ENTRIES
JIT_OPTIMIZATION_LEVEL = 7

# For each thread, its entries: a line of the program and a value.
Logs = list[list[tuple[int, int]]]


class Record(TypedDict):
    seed: int
    program: str
    output: str
    trace: NotRequired[list[str]]


class DriverError(Exception):
    pass


class Device:
    def __init__(self) -> None:
        self.cuda = ctypes.CDLL("libcuda.so.1")
        device, context = ctypes.c_int(), ctypes.c_void_p()
        self.call("cuInit", 0)
        self.call("cuDeviceGet", ctypes.byref(device), 0)
        self.call("cuDevicePrimaryCtxRetain", ctypes.byref(context), device)
        self.call("cuCtxSetCurrent", context)
        self.input, self.logs = ctypes.c_uint64(), ctypes.c_uint64()
        self.call("cuMemAlloc_v2", ctypes.byref(self.input), ctypes.c_size_t(THREADS * INPUT_BYTES))
        self.call("cuMemAlloc_v2", ctypes.byref(self.logs), ctypes.c_size_t(THREADS * LOG_BYTES))

    def call(self, name: str, *arguments: Any) -> None:
        if status := getattr(self.cuda, name)(*arguments):
            raise DriverError(f"{name} returned {status}")

    def run(self, program: Program, optimization: int = 4) -> Logs:
        module, kernel = ctypes.c_void_p(), ctypes.c_void_p()
        option, value = ctypes.c_int(JIT_OPTIMIZATION_LEVEL), ctypes.c_void_p(optimization)
        text = program.ptx.encode()
        self.call("cuModuleLoadDataEx", ctypes.byref(module), text, 1, ctypes.byref(option), ctypes.byref(value))
        self.call("cuModuleGetFunction", ctypes.byref(kernel), module, b"fuzz")
        output = ctypes.create_string_buffer(THREADS * LOG_BYTES)
        size = ctypes.c_size_t(len(output))
        self.call("cuMemcpyHtoD_v2", self.input, program.input, ctypes.c_size_t(len(program.input)))
        self.call("cuMemcpyHtoD_v2", self.logs, output, size)
        parameters = (ctypes.c_void_p * 2)(ctypes.addressof(self.input), ctypes.addressof(self.logs))
        self.call("cuLaunchKernel", kernel, 1, 1, 1, THREADS, 1, 1, 0, None, parameters, None)
        self.call("cuMemcpyDtoH_v2", output, self.logs, size)
        self.call("cuModuleUnload", module)
        return [read_log(memoryview(output)[thread * LOG_BYTES :][:LOG_BYTES]) for thread in range(THREADS)]


@functools.cache
def device() -> Device:
    return Device()


def read_log(memory: memoryview) -> list[tuple[int, int]]:
    entries = []
    for line, value in struct.iter_unpack("<QQ", memory):
        if line == 0:
            break
        entries.append((line, value))
    return entries


def digest(value: object) -> str:
    return hashlib.sha256(repr(value).encode()).hexdigest()[:16]


def entry_hashes(log: list[tuple[int, int]]) -> bytes:
    return bytes(zlib.crc32(struct.pack("<QQ", *entry)) & 0xFF for entry in log)


def is_part_of(logs: Logs, traced: Logs) -> bool:
    """Whether each value that a program logs also appears, in order, in the logs of its traced twin."""
    rests = [(value for _, value in log) for log in traced]
    return all(value in rest for log, rest in zip(logs, rests) for _, value in log)


def record_one(seed: int, traces: bool) -> Record | None:
    """None if tracing or optimisation changes the output: then the program or NVIDIA's compiler is at fault."""
    program = generate(seed)
    logs, traced = device().run(program), device().run(generate(seed, traced=True))
    if logs != device().run(program, optimization=0) or not is_part_of(logs, traced):
        return None
    record = Record(seed=seed, program=digest(program), output=digest(logs))
    if traces:
        record["trace"] = [base64.b64encode(entry_hashes(log)).decode() for log in traced]
    return record


def first_difference(seed: int, trace: list[str]) -> str:
    program = generate(seed, traced=True)
    differences = []
    for thread, (log, recorded) in enumerate(zip(device().run(program), trace)):
        wrong = [
            entry for entry, *pair in zip(log, entry_hashes(log), base64.b64decode(recorded)) if len(set(pair)) > 1
        ]
        differences += [(*entry, thread) for entry in wrong[:1]]
    if not differences:
        return "its traced twin agrees"
    line, value, thread = min(differences)
    return f"thread {thread} has {value:#x} after line {line} of its traced twin: {program.ptx.splitlines()[line - 1]}"


def check_one(record: Record) -> str | None:
    program = generate(record["seed"])
    if digest(program) != record["program"]:
        return "the generator has changed since the recording"
    try:
        if digest(device().run(program)) == record["output"]:
            return None
        return f"differs; {first_difference(record['seed'], record['trace'])}" if "trace" in record else "differs"
    except DriverError as error:
        return str(error)


def open_recording(path: Path, mode: str) -> Any:
    return lzma.open(path, mode + "t", preset=1 if mode == "w" else None) if path.suffix == ".xz" else path.open(mode)


def record(arguments: argparse.Namespace) -> int:
    seeds = range(arguments.first, arguments.first + arguments.count)
    with ProcessPoolExecutor(arguments.jobs) as pool, open_recording(arguments.file, "w") as file:
        print(json.dumps({"version": FORMAT_VERSION}), file=file)
        for seed, result in zip(seeds, pool.map(functools.partial(record_one, traces=arguments.traces), seeds)):
            if result:
                print(json.dumps(result), file=file)
            else:
                print(f"seed {seed} is left out: its runs do not agree with each other")
    return 0


def check(arguments: argparse.Namespace) -> int:
    with open_recording(arguments.file, "r") as file:
        header, *records = map(json.loads, file)
    if header != {"version": FORMAT_VERSION}:
        sys.exit(f"{arguments.file} is no recording of version {FORMAT_VERSION}")
    records = [each for each in records if not arguments.seeds or each["seed"] in arguments.seeds]
    done = failed = 0
    while done < len(records):
        # A fault spoils a context for good, so the rest go to new processes.
        pool = ProcessPoolExecutor(arguments.jobs)
        results = pool.map(check_one, records[done:])
        for each in records[done:]:
            try:
                problem = next(results)
            except BrokenProcessPool:
                problem = "the process died"
            done += 1
            if problem:
                failed += 1
                print(f"seed {each['seed']}: {problem}", flush=True)
                if not problem.startswith("differs"):
                    break
        pool.shutdown(cancel_futures=True)
    print(f"{done - failed} passed, {failed} failed")
    return 1 if failed or not done else 0


def show(arguments: argparse.Namespace) -> int:
    print(generate(arguments.seed, arguments.traced).ptx, end="")
    return 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    commands = parser.add_subparsers(required=True)
    recorder, checker, shower = (commands.add_parser(action.__name__) for action in (record, check, show))
    for command, action in ((recorder, record), (checker, check)):
        command.set_defaults(action=action)
        command.add_argument("file", type=Path)
        command.add_argument("--jobs", type=int, default=1)
    recorder.add_argument("--first", type=int, default=0, help="the first seed")
    recorder.add_argument("--count", type=int, default=3000)
    recorder.add_argument("--traces", action="store_true")
    checker.add_argument("--seeds", type=int, nargs="+", help="only these")
    shower.set_defaults(action=show)
    shower.add_argument("seed", type=int)
    shower.add_argument("--traced", action="store_true")
    arguments = parser.parse_args()
    return int(arguments.action(arguments))


if __name__ == "__main__":
    sys.exit(main())
