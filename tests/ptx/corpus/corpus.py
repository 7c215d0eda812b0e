"""Tries the parser and the compiler on real PTX: that of NVIDIA's libraries, and of nvcc builds of CUB and Thrust.

    corpus.py parse     parses and round-trips every module
    corpus.py compile   compiles a seeded sample of the kernels, half of them compute_120 or 121

Both take long, so results are kept in build/corpus and a second run goes on where the first stopped. Failures are
tried again. Build the targets ptx_modules, zluda and zluda-compiler first.
"""

import argparse
import hashlib
import random
import re
import shutil
import subprocess
import sys
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path

ROOT = Path(__file__).resolve().parents[3]
SOURCES = ("cub_primitives", "thrust_algorithms")
NVCC_FLAGS = {
    "86": ["-arch=compute_86"],
    "86-debug": ["-arch=compute_86", "-G"],
    "120-lineinfo": ["-arch=compute_120", "-lineinfo"],
}
NEWEST_TARGETS = (120, 121)

# What docs/ptx.md lists as out of reach: clusters, tensor maps, multimem, wgmma and what only later GPUs have.
EXCLUDED = re.compile(
    r"wgmma|tcgen05|multimem|tensormap|bulk\.(prefetch\.)?tensor|clusterlaunchcontrol|setmaxnreg|block_scale|kind::"
)


@dataclass
class Module:
    file: Path
    number: int
    target: int
    size: int
    passed: bool
    kernels: list[str] = field(default_factory=list)


@dataclass(frozen=True)
class Kernel:
    file: Path
    module: int
    target: int
    name: str

    def path(self, folder: Path) -> Path:
        digest = hashlib.sha256(self.name.encode()).hexdigest()[:12]
        return folder / f"{self.file.name}-{self.module}-{digest}.ptx"


class Corpus:
    def __init__(self, build: Path, toolkit: Path) -> None:
        self.build = build
        self.toolkit = toolkit
        self.folder = build / "corpus"
        self.reader = build / "tests/ptx/ptx_modules"
        (self.folder / "kernels").mkdir(parents=True, exist_ok=True)

    def files(self) -> list[Path]:
        libraries = {path.resolve() for pattern in ("lib*/*.so*", "lib*/*.a") for path in self.toolkit.glob(pattern)}
        return sorted(libraries) + [self.nvcc_build(source, name) for source in SOURCES for name in NVCC_FLAGS]

    def nvcc_build(self, source: str, flavour: str) -> Path:
        output = self.folder / f"{source}-{flavour}.ptx"
        if not output.exists():
            flags = ["-ptx", "-std=c++17", "--extended-lambda", *NVCC_FLAGS[flavour]]
            path = ROOT / f"tests/workloads/{source}.cu"
            subprocess.run([self.toolkit / "bin/nvcc", *flags, path, "-o", output], check=True)
        return output

    def modules(self, file: Path) -> list[Module]:
        listing = self.folder / f"{file.name}.modules"
        if not listing.exists() or " failed\n" in listing.read_text():
            with (self.folder / f"{file.name}.errors").open("w") as errors:
                listing.write_bytes(subprocess.check_output([self.reader, "check", file], stderr=errors))
        modules: list[Module] = []
        for kind, *words in map(str.split, listing.read_text().splitlines()):
            if kind == "module":
                modules.append(Module(file, int(words[0]), int(words[1]), int(words[2]), words[3] == "ok"))
            else:
                modules[-1].kernels.append(words[0])
        return modules

    def sample(self, count: int, seed: int) -> list[Kernel]:
        modules = [module for file in self.files() for module in self.modules(file)]
        kernels = [Kernel(each.file, each.number, each.target, name) for each in modules for name in each.kernels]
        chooser = random.Random(seed)
        chosen: list[Kernel] = []
        for is_newest in (True, False):
            half = [kernel for kernel in kernels if (kernel.target in NEWEST_TARGETS) == is_newest]
            chosen += chooser.sample(half, min(count // 2, len(half)))
        chooser.shuffle(chosen)
        return chosen

    def write_slices(self, kernels: list[Kernel]) -> None:
        wanted: defaultdict[Path, str] = defaultdict(str)
        for kernel in kernels:
            path = kernel.path(self.folder / "kernels")
            if not path.exists():
                wanted[kernel.file] += f"{kernel.module} {kernel.name} {path}\n"
        for file, lines in wanted.items():
            subprocess.run([self.reader, "slice", file], input=lines, text=True, check=True)

    def compile(self, kernel: Kernel, timeout: float) -> str:
        """The outcome: "compiled", "excluded: ..." or "failed: ..."."""
        path = kernel.path(self.folder / "kernels")
        if not path.exists():
            return "excluded: it needs a module that is linked to it at run time"
        if path.with_suffix(".compiled").exists():
            return "compiled"
        command: list[str | Path] = [self.build / "bin/zluda", "compile", path, "-o", "/dev/null"]
        try:
            result = subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=timeout)
        except subprocess.TimeoutExpired:
            result = subprocess.CompletedProcess(command, 1, "", f"error: not done in {timeout:g} s")
        path.with_suffix(".log").write_text(result.stderr)
        if result.returncode == 0:
            path.with_suffix(".compiled").touch()
            return "compiled"
        if excluded := EXCLUDED.search(result.stderr):
            return f"excluded: {excluded[0]}"
        message = result.stderr.partition("error: ")[2].partition("\n")[0]
        return f"failed: {message[:120]}"


def parse_all(corpus: Corpus) -> bool:
    everything: list[Module] = []

    def report(name: str, modules: list[Module]) -> None:
        kernels = sum(len(module.kernels) for module in modules)
        megabytes = sum(module.size for module in modules) / 1e6
        failed = sum(not module.passed for module in modules)
        print(f"{name:42}{len(modules):6} modules{kernels:8} kernels{megabytes:8.0f} MB{failed:5} failed", flush=True)

    for file in corpus.files():
        if modules := corpus.modules(file):
            report(file.name, modules)
            everything += modules
    report("all", everything)
    return all(module.passed for module in everything)


def compile_sample(corpus: Corpus, arguments: argparse.Namespace) -> bool:
    kernels = corpus.sample(arguments.count, arguments.seed)
    corpus.write_slices(kernels)
    outcomes: Counter[str] = Counter()
    with ThreadPoolExecutor(arguments.jobs) as pool:
        for kernel, outcome in zip(kernels, pool.map(lambda each: corpus.compile(each, arguments.timeout), kernels)):
            outcomes[outcome] += 1
            if outcomes[outcome] == 1 and outcome.startswith("failed"):
                print(f"{kernel.path(corpus.folder / 'kernels')} {outcome}", flush=True)
    for outcome, count in outcomes.most_common():
        print(f"{count:6} {outcome}")
    return not any(outcome.startswith("failed") for outcome in outcomes)


def main() -> int:
    nvcc = shutil.which("nvcc")
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("action", choices=["parse", "compile"])
    parser.add_argument("--build", type=Path, default=ROOT / "build")
    parser.add_argument("--toolkit", type=Path, default=nvcc and Path(nvcc).resolve().parents[1], required=not nvcc)
    parser.add_argument("--count", type=int, default=2000)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--jobs", type=int, default=1)
    parser.add_argument("--timeout", type=float, default=600, help="seconds for one kernel")
    arguments = parser.parse_args()
    corpus = Corpus(arguments.build, arguments.toolkit)
    return 0 if (parse_all(corpus) if arguments.action == "parse" else compile_sample(corpus, arguments)) else 1


if __name__ == "__main__":
    sys.exit(main())
