"""The tasks that CMake does the work of."""

from __future__ import annotations

from pathlib import Path

from tasks import conda, install
from tasks.process import CORES, run, say


def configure(build_dir: Path, preset: str = "default") -> None:
    tools = install.everything()
    settings = [
        f"-DZLUDA_DEPS_DIR={conda.DEPS_DIR}",
        f"-DZLUDA_NVCC={tools.nvcc}",
        f"-DZLUDA_CONDA_TOOLCHAIN={tools.conda_toolchain or ''}",
    ]
    # Ninja runs CMake again when a build file changes, but it cannot know that the tools have moved.
    stamp = build_dir / "xtask-settings.txt"
    previous = stamp.read_text(encoding="utf-8").splitlines() if stamp.exists() else None
    if previous != settings or not (build_dir / "build.ninja").exists():
        fresh = ["--fresh"] if previous not in (None, settings) else []
        run("cmake", "--preset", preset, "--log-level=WARNING", "-B", build_dir, *fresh, *settings)
        stamp.write_text("\n".join(settings), encoding="utf-8")


def build(build_dir: Path, targets: list[str], preset: str = "default") -> None:
    configure(build_dir, preset)
    run("cmake", "--build", build_dir, "--target", *(targets or ["product"]))


def demo(build_dir: Path) -> None:
    build(build_dir, ["product", "examples"])
    say("running examples/mandelbrot.cu, as nvcc built it")
    run(build_dir / "bin/zluda", "--", build_dir / "examples/mandelbrot")


def package(build_dir: Path) -> None:
    build(build_dir, [])
    run("cpack", "--config", build_dir / "CPackConfig.cmake", "-B", build_dir / "packages")


def test(build_dir: Path, pattern: str) -> None:
    build(build_dir, ["all"])
    selection = ["--tests-regex", pattern] if pattern else []
    run("ctest", "--test-dir", build_dir, "--output-on-failure", "--no-tests=error", "-j", str(CORES), *selection)
