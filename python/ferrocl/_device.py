"""Sets this process up as `ferrocl run` sets up a program, and follows what the device reports."""

from __future__ import annotations

import ctypes
import json
import os
import subprocess
import sys
import tempfile
from pathlib import Path

import pytest

from ferrocl import COMMAND

REPORTS = "FERROCL_REPORTS"
TALLY = "FERROCL_TALLY"
VENDORS = "OCL_ICD_VENDORS"
FILENAMES = "OCL_ICD_FILENAMES"

SHOW_SETTINGS = f"""
import json, os
registration = open(os.environ["{VENDORS}"] + "ferrocl.icd", "rb").read()
print(json.dumps([dict(os.environ), os.fsdecode(registration[:-1])]))
"""

#: How long the commands that a test did not wait for may take.
PATIENCE_IN_MILLISECONDS = 60_000


def settings_of_run(flags: list[str]) -> tuple[dict[str, str], str, bool]:
    """What `ferrocl run` sets for these flags, its library, and whether it demands a launch."""
    # A source tree has no command of its own.
    command = str(COMMAND) if COMMAND.exists() else "ferrocl"
    try:
        result = subprocess.run(
            [command, "run", *flags, sys.executable, "-I", "-S", "-c", SHOW_SETTINGS],
            capture_output=True,
            check=False,
        )
    except OSError as error:
        raise pytest.UsageError(f"cannot start the ferrocl command: {error}") from error
    if not result.stdout:
        raise pytest.UsageError(f"ferrocl run {' '.join(flags)}: {os.fsdecode(result.stderr)}")
    variables, library = json.loads(result.stdout)
    # That run's temporary folders are gone.
    scratch = (str(Path(variables[REPORTS]).parent), variables[VENDORS])
    changed = {
        name: value
        for name, value in variables.items()
        if value != os.environ.get(name) and not value.startswith(scratch)
    }
    return changed, library, result.returncode != 0


def loaded(library: str) -> ctypes.CDLL | None:
    try:
        return ctypes.CDLL(library, mode=os.RTLD_NOLOAD)
    except OSError:
        return None


class Device:
    """Each process of pytest has files of its own, which the processes of its tests inherit."""

    def __init__(self, flags: list[str]) -> None:
        settings, self.library, self.demands_launch = settings_of_run(flags)
        if loaded(self.library):
            raise pytest.UsageError(
                "Ferrocl was in use before its pytest plug-in started, so the flags come too late"
            )
        self.scratch = tempfile.TemporaryDirectory(prefix="ferrocl-pytest-")
        names = {REPORTS: "reports.jsonl", TALLY: "tally"}
        self.files = {setting: Path(self.scratch.name, name) for setting, name in names.items()}
        for setting, file in self.files.items():
            file.touch()
            settings[setting] = str(file)
        # Without a buffer, the position is shared with a child that is forked to run a test.
        self.unread = self.files[REPORTS].open("rb", buffering=0)
        Path(self.scratch.name, "ferrocl.icd").write_bytes(os.fsencode(self.library) + b"\n")
        settings[VENDORS] = self.scratch.name + "/"
        self.earlier = {name: os.environ.get(name) for name in [*settings, FILENAMES]}
        os.environ.pop(FILENAMES, None)
        os.environ.update(settings)
        self.seed = os.environ.get("FERROCL_SHAKE")

    def end_test(self) -> None:
        """Waits for the commands that are left, and lets the next test get the same reports."""
        if library := loaded(self.library):
            library.ferrocl_end_test(ctypes.c_uint32(PATIENCE_IN_MILLISECONDS))

    def new_reports(self) -> list[str]:
        *lines, unfinished = self.unread.readall().split(b"\n")
        self.unread.seek(-len(unfinished), os.SEEK_CUR)
        return [json.loads(line)["text"] for line in lines]

    def records(self) -> dict[str, list[bytes]]:
        """The whole lines of each file, by its setting."""
        return {name: file.read_bytes().split(b"\n")[:-1] for name, file in self.files.items()}

    def pass_on(self, records: dict[str, list[bytes]]) -> None:
        """Adds to the files that were set before, as by a `ferrocl run` round pytest."""
        for name, lines in records.items():
            outer = self.earlier[name]
            if not lines or not outer or outer.lower() in ["0", "off", "false", "no"]:
                continue
            if name == REPORTS and not outer.endswith(".jsonl"):
                lines = [json.loads(line)["text"].encode() for line in lines]
            with open(outer, "ab") as file:
                file.write(b"\n".join([*lines, b""]))

    def close(self) -> None:
        for name, value in self.earlier.items():
            os.environ.pop(name, None)
            if value is not None:
                os.environ[name] = value
        self.unread.close()
        self.scratch.cleanup()
