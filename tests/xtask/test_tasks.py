"""The parts of xtask that an ordinary run does not exercise."""

import hashlib
import tempfile
import unittest
from pathlib import Path

from tasks import conda
from tasks.process import TaskError


class Tasks(unittest.TestCase):
    def setUp(self):
        self.folder = Path(self.enterContext(tempfile.TemporaryDirectory()))

    def test_a_pin_matches_whole_names_and_whole_version_parts(self):
        (self.folder / "conda-meta").mkdir()
        (self.folder / "conda-meta/clang-tools-22.1.8-default_0.json").touch()
        for specification in ("clang-tools", "clang-tools=22", "clang-tools=22.1.8", "clang-tools=22=def*"):
            self.assertTrue(conda.is_installed(self.folder, specification))
        for specification in ("clang", "clang-tools=2", "clang-tools=22.2", "clang-tools=22=cuda*"):
            self.assertFalse(conda.is_installed(self.folder, specification))

    def test_a_download_must_have_its_checksum(self):
        release = self.folder / "release"
        release.write_bytes(b"program")
        self.assertEqual(conda.download(release.as_uri(), hashlib.sha256(b"program").hexdigest()), b"program")
        with self.assertRaisesRegex(TaskError, "checksum"):
            conda.download(release.as_uri(), hashlib.sha256(b"another").hexdigest())


if __name__ == "__main__":
    unittest.main()
