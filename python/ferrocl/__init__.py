"""Ferrocl, an OpenCL device for the CPU. This package holds its programs and its pytest plug-in."""

from pathlib import Path

#: Where the wheel has the `ferrocl` command.
COMMAND = Path(__file__).with_name("bin") / "ferrocl"
