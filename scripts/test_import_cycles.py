"""Tests of import_cycles.py, on small crates that are made for them."""

import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

SCRIPT = Path(__file__).with_name("import_cycles.py")


def check(files: dict[str, str]) -> subprocess.CompletedProcess[str]:
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "Cargo.toml").touch()
        for name, text in files.items():
            file = Path(folder, "src", name)
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_text(text, encoding="utf-8")
        command = [sys.executable, str(SCRIPT), folder]
        return subprocess.run(command, capture_output=True, text=True, check=False)


class Circles(unittest.TestCase):
    def status(self, b: str, file: str = "b.rs") -> int:
        """The status for a crate in which `a` imports `b`."""
        lib = "mod a; mod b; pub use a::{A, make as build};"
        a = "use crate::b::B; pub struct A; pub fn make() {}"
        result = check({"lib.rs": lib, "a.rs": a, "b.rs": "pub struct B;"} | {file: b})
        self.assertEqual(result.stderr, "")
        return result.returncode

    def test_every_spelling_of_a_way_back_fails(self) -> None:
        for back in [
            "use crate::a::A;",
            "use super::{a::{self}};",
            "use crate::A;",
            "use crate::build;",
            "use crate::a::*;",
            "use super::*; fn f(a: A) {}",
            "fn f() { crate::a::make() }",
        ]:
            with self.subTest(back):
                self.assertEqual(self.status(f"pub struct B; {back}"), 1)

    def test_a_child_counts_for_its_parent(self) -> None:
        self.assertEqual(self.status("use crate::A;", "b/inner.rs"), 1)
        self.assertEqual(self.status("use super::B;", "b/inner.rs"), 0)

    def test_comments_strings_and_tests_do_not_count(self) -> None:
        for harmless in [
            "/// See [`crate::A`].",
            'const TEXT: &str = "crate::A";',
            "#[cfg(test)]\nmod tests { use crate::A; }",
        ]:
            with self.subTest(harmless):
                self.assertEqual(self.status(f"pub struct B;\n{harmless}"), 0)

    def test_a_long_circle_is_named(self) -> None:
        files = {f"{a}.rs": f"use crate::{b};" for a, b in ["ab", "bc", "ca"]}
        result = check(files | {"lib.rs": "mod a; mod b; mod c;"})
        self.assertEqual((result.returncode, result.stdout.count(" uses ")), (1, 3))

    def test_a_folder_without_crates_fails(self) -> None:
        self.assertEqual(check({}).returncode, 1)


if __name__ == "__main__":
    unittest.main()
