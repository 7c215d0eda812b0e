#!/usr/bin/env python3
"""Checks the libcuda.so.1 that the loader finds against results recorded on an NVIDIA H200."""

import sys
from pathlib import Path

sys.path.append(str(Path(__file__).resolve().parents[1]))  # For suite_support.

from ptx_conformance import cli, groups

if __name__ == "__main__":
    sys.exit(cli.main(groups.collect(groups.modules()), Path(__file__).resolve().parent / "expected-h200.xz"))
