"""sasmodels computes the scattering of three shapes. Steady is the time of all three."""

import os
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sasmodels.core import load_model
from sasmodels.direct_model import call_kernel
from sasmodels.kernelcl import GpuModel
from timing import best, reference, report, require, require_close, timed

SHAPES = {
    "ellipsoid": {"radius_polar_pd": 0.2, "radius_polar_pd_n": 30},
    "hollow_cylinder": {"thickness_pd": 0.1, "thickness_pd_n": 15},
    "parallelepiped": {},
}

os.environ["SAS_OPENCL"] = "0:0"


def kernels(platform: str, precision: str) -> list[Any]:
    models = [load_model(shape, precision, platform) for shape in SHAPES]
    require(platform == "dll" or all(isinstance(it, GpuModel) for it in models), "no device")
    return [model.make_kernel([np.linspace(0.002, 0.3, 400)]) for model in models]


def curves(kernels: list[Any]) -> NDArray[Any]:
    return np.log([call_kernel(*job) for job in zip(kernels, SHAPES.values(), strict=True)])


building, on_device = timed(lambda: kernels("ocl", "single"))
running, _ = timed(lambda: curves(on_device))
steady = best(lambda: curves(on_device))
require_close(curves(on_device), reference(lambda: curves(kernels("dll", "double"))), 1e-4)
report(building + running, steady)
