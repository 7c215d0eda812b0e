"""Compile times with a cold cache, in CPU time of all processes; the best of several runs."""

import shutil
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean

from rows.measure import KERNELS, SOURCES, Bench, Cost, Row, run

RUNS = 3


def run_cold(bench: Bench, program: str, *arguments: str | Path) -> Cost:
    """With nothing in the cache but HIP's own kernels."""
    seed, cache = bench.scratch / "seed", bench.scratch / "cold"
    if not seed.exists():
        bench.cuda("load_kernels", ZLUDA_CACHE_DIR=seed)
    shutil.rmtree(cache, ignore_errors=True)
    return bench.cuda(program, *arguments, ZLUDA_CACHE_DIR=shutil.copytree(seed, cache))


def load_ms(bench: Bench, *kernels: tuple[Path, str]) -> float:
    costs = [run_cold(bench, "load_kernels", *(word for pair in kernels for word in pair)) for _ in range(RUNS)]
    return min(float(cost.output) + cost.compiler_cpu_ms for cost in costs)


def ptxas_ms(bench: Bench, ptx: Path) -> float:
    return min(run(bench.nvcc.with_name("ptxas"), "-arch=sm_86", ptx, "-o", "/dev/null").cpu_ms for _ in range(RUNS))


def small_kernels(bench: Bench) -> Iterator[Row]:
    kernels = [(bench.ptx(SOURCES / f"kernels/{name}.cu"), name) for name in KERNELS]
    first = [load_ms(bench, kernel) for kernel in kernels]
    ptxas = [ptxas_ms(bench, ptx) for ptx, _ in kernels]
    for name, ours, theirs in zip(KERNELS, first, ptxas):
        print(f"{name:14}{ours:7.1f} ms as the first in a process; ptxas {theirs:.1f} ms")
    later = load_ms(bench, *kernels) - first[0]
    print(f"all but {KERNELS[0]}, after it: {later:.1f} ms; ptxas {sum(ptxas[1:]):.1f} ms")
    yield Row("Compiling a small kernel", later / sum(ptxas[1:]), 0.8)
    yield Row("Compiling the first kernel of a process", geometric_mean(a / b for a, b in zip(first, ptxas)), 1.5)


def radix_sort(bench: Bench) -> Iterator[Row]:
    cold = min((run_cold(bench, "radix_sort-cuda") for _ in range(RUNS)), key=lambda cost: cost.compiler_cpu_ms)
    warm = min(bench.cuda("radix_sort-cuda", ZLUDA_CACHE_DIR=bench.scratch / "cold").cpu_ms for _ in range(RUNS))
    ours = cold.compiler_cpu_ms + max(cold.cpu_ms - warm, 0)
    ptxas = ptxas_ms(bench, bench.ptx(SOURCES / "radix_sort.cu"))
    print(f"{ours:.0f} ms; ptxas {ptxas:.0f} ms")
    yield Row("Compiling what a CUB radix sort launches", ours / ptxas, 0.35)


def large_module(bench: Bench) -> Iterator[Row]:
    alone = bench.ptx(SOURCES / "kernels/sgemm.cu")
    header, mark, kernel = alone.read_text().partition(".address_size 64\n")
    crowd = bench.scratch / "crowd.ptx"
    crowd.write_text(header + mark + "".join(kernel.replace("sgemm", f"sgemm{number}") for number in range(1000)))
    among, single = load_ms(bench, (crowd, "sgemm500")), load_ms(bench, (alone, "sgemm"))
    print(f"{among:.1f} ms in a module of {crowd.stat().st_size / 1e6:.1f} MB; {single:.1f} ms alone")
    yield Row("First launch from a module of 1,000 kernels", among / single, 2)
