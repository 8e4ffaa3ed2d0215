"""Mandelbulber renders a Mandelbulb of 480 x 360 pixels. Both times are of its whole process."""

import re
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from timing import output_of, reference, report, require, require_close, timed

PROGRAM = ["mandelbulber2", "--nogui", "--no-cli-color"]
ON_DEVICE = "opencl_enabled=1#opencl_platform=0#opencl_device_type=2"


def render(settings: str) -> str:
    return output_of(
        *PROGRAM, "--res=480x360", "-O", settings, "-o", "picture.png", "-f", "png", "scene.fract"
    )


def picture() -> NDArray[Any]:
    """The two engines sample differently, so areas are compared and not pixels."""
    return np.array(Image.open("picture.png").convert("RGB").reduce(12), float)


def on_host() -> NDArray[Any]:
    render("opencl_enabled=0")
    return picture()


# The header alone stands for the default scene.
header = ["# Mandelbulber settings file", "# version 2.20", "# only modified parameters"]
Path("scene.fract").write_text("\n".join([*header, "[main_parameters]", ""]))
devices = re.findall(r"hash: (\w+)", output_of(*PROGRAM, "-O", ON_DEVICE, "--help-opencl"))
seconds, log = timed(lambda: render(f"{ON_DEVICE}#opencl_device_list={devices[0]}"))
require("OpenCl - rendering" in log, f"the device was not used:\n{log}")
require_close(picture(), reference(on_host), 0.05)
report(seconds, seconds)
