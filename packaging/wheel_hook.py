"""Puts the programs into the wheel. Under pip, it has scripts/package build them first."""

import os
import platform
import subprocess
import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


# The number of type parameters differs between releases of hatchling.
class Programs(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        if platform.system() != "Linux":
            sys.exit("Ferrocl runs only on Linux.")
        if version == "editable":
            sys.exit("Ferrocl has no editable installation: leave out -e.")
        tree = Path(os.environ.get("PACKAGE_TREE") or self.build_tree())
        build_data["tag"] = f"py3-none-manylinux_2_28_{platform.machine()}"
        build_data["pure_python"] = False
        for part in ["bin", "lib", "share/doc"]:
            build_data["force_include"][str(tree / part)] = f"ferrocl/{part}"

    def build_tree(self) -> str:
        self.output = tempfile.TemporaryDirectory()
        command = [f"{self.root}/scripts/package", "--output", self.output.name, "tree"]
        # pip's isolation of this process would break a conda that is written in Python.
        environment = {name: text for name, text in os.environ.items() if name != "PYTHONPATH"}
        result = subprocess.run(command, env=environment, stdout=subprocess.PIPE, check=False)
        if result.returncode != 0:
            sys.exit("Ferrocl could not be built, for the reason above.")
        return os.fsdecode(result.stdout).strip()
