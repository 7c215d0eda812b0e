"""zluda compile and zluda fmt."""

import os
from pathlib import Path

from harness import PROGRAMS, Case

HEADER = ".version 8.0\n.target sm_86\n.address_size 64\n"
KERNELS = HEADER + ".entry first(.param .u64 p){.reg .u64 a;ld.param.u64 a,[p];st.global.u32 [a],7;}.entry second(){}"
NVCC = Path(os.environ["ZLUDA_CUDA_HOME"]) / "bin/nvcc"
EM_AMDGPU = 224


class Compile(Case):
    def output_of(self, file, *options):
        self.zluda("compile", file, "-o", "out", *options)
        return (self.folder / "out").read_bytes()

    def test_writes_all_kernels_in_the_form_that_is_asked_for(self):
        (self.folder / "k.ptx").write_text(KERNELS)
        code = self.output_of("k.ptx")
        self.assertEqual((code[:4], code[18]), (b"\x7fELF", EM_AMDGPU))
        self.assertIn(b"first.kd", code)
        self.assertIn(b"second.kd", code)
        self.assertIn(b"amdgpu_kernel void @first", self.output_of("k.ptx", "--emit", "llvm"))
        self.assertIn(b"--gfx942", self.output_of("k.ptx", "--emit", "asm", "--arch", "gfx942"))

    def test_one_kernel_can_be_picked(self):
        (self.folder / "k.ptx").write_text(KERNELS)
        code = self.output_of("k.ptx", "--kernel", "second")
        self.assertIn(b"second.kd", code)
        self.assertNotIn(b"first.kd", code)
        refusal = self.zluda("compile", "k.ptx", "--kernel", "third", "-o", "x", status=1)
        self.assertIn("no kernel 'third'", refusal.stderr)

    def test_the_way_a_file_was_saved_makes_no_difference(self):
        (self.folder / "k.ptx").write_text(KERNELS)
        (self.folder / "größer.ptx").write_bytes(("\ufeff// é\n" + KERNELS).replace("\n", "\r\n").encode() + b"\0")
        self.assertEqual(self.output_of("größer.ptx"), self.output_of("k.ptx"))

    def test_reads_executables_and_fat_binaries(self):
        self.assertIn(b"fill.kd", self.output_of(PROGRAMS / "stages"))
        (self.folder / "k.ptx").write_text(KERNELS)
        self.run_command(NVCC, "-fatbin", "-arch=sm_86", "k.ptx", "-o", "k.fatbin")
        self.assertIn(b"first.kd", self.output_of("k.fatbin"))

    def test_says_what_is_wrong_and_writes_nothing(self):
        (self.folder / "k.ptx").write_text(HEADER + ".entry k() {\nwgmma.fence.sync.aligned;\n}")
        self.assertRegex(self.zluda("compile", "k.ptx", "-o", "out", status=1).stderr, r"^k.ptx:5:1: error: 'wgmma")
        self.assertIn("PTX", self.zluda("compile", PROGRAMS / "machine_code_only", "-o", "out", status=1).stderr)
        self.assertIn("no CUDA kernels", self.zluda("compile", "/bin/sh", "-o", "out", status=1).stderr)
        self.assertIn("gfx1", self.zluda("compile", "k.ptx", "--arch", "gfx1", "-o", "out", status=1).stderr)
        self.assertFalse((self.folder / "out").exists())


class Format(Case):
    def test_formatting_twice_changes_nothing(self):
        once = self.zluda("fmt", "-", stdin=KERNELS).stdout
        self.assertIn("\n    st.global.u32 [a], 7;\n", once)
        self.assertEqual(self.zluda("fmt", "-", stdin=once).stdout, once)

    def test_lists_every_error_and_keeps_the_file(self):
        text = HEADER + ".entry k() {\nfrob;\nbra nowhere;\n}"
        (self.folder / "k.ptx").write_text(text)
        result = self.zluda("fmt", "k.ptx", "-o", "k.ptx", status=1)
        self.assertRegex(result.stderr, r"(?s)^k.ptx:5:1: error: .*\nk.ptx:6:5: error: ")
        self.assertEqual((self.folder / "k.ptx").read_text(), text)
