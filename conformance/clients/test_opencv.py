"""OpenCV's operations on UMat, which run on the device, against the same ones on the host."""

import os
import tempfile
from pathlib import Path

import cv2
import numpy as np
import pytest
from numpy.testing import assert_allclose

TURN = cv2.getRotationMatrix2D((160, 120), 17, 1.1)
BOX = np.ones((5, 5), np.uint8)

# Each operation has its kind of input, and how far a result may be from the host's.
OPERATIONS = {
    "add_weighted": (lambda a: cv2.addWeighted(a, 0.3, a, 0.4, 5), "colour", 1),
    "bilateral": (lambda a: cv2.bilateralFilter(a, 5, 30, 3), "grey", 1),
    "box": (lambda a: cv2.blur(a, (7, 7)), "grey", 1),
    "colour": (lambda a: cv2.cvtColor(a, cv2.COLOR_BGR2YCrCb), "colour", 1),
    "dft": (lambda a: cv2.dft(a, flags=cv2.DFT_COMPLEX_OUTPUT), "real", 0.05),
    "equalise": (cv2.equalizeHist, "grey", 1),
    "erode": (lambda a: cv2.erode(a, BOX), "grey", 0),
    "flip": (lambda a: cv2.flip(a, -1), "colour", 0),
    "gaussian": (lambda a: cv2.GaussianBlur(a, (9, 9), 2), "real", 1e-5),
    "gemm": (lambda a: cv2.gemm(a, a, 1, a, 2, flags=cv2.GEMM_2_T), "square", 1e-3),
    "integral": (cv2.integral, "grey", 0),
    "median": (lambda a: cv2.medianBlur(a, 5), "grey", 0),
    "min_max": (lambda a: cv2.minMaxLoc(a)[:2], "real", 0),
    "pyramid": (cv2.pyrDown, "colour", 1),
    "resize": (lambda a: cv2.resize(a, (451, 333)), "colour", 1),
    "sobel": (lambda a: cv2.Sobel(a, cv2.CV_32F, 1, 0), "grey", 0),
    "sum": (cv2.sumElems, "colour", 0),
    "threshold": (lambda a: cv2.threshold(a, 128, 255, cv2.THRESH_BINARY)[1], "grey", 0),
    "transpose": (cv2.transpose, "colour", 0),
    "warp": (lambda a: cv2.warpAffine(a, TURN, (320, 240)), "real", 0.04),
}


@pytest.fixture(scope="module")
def programs():
    """The folder in which OpenCV keeps each program that it builds."""
    with tempfile.TemporaryDirectory() as folder:
        os.environ.update(
            OPENCV_OPENCL_DEVICE=":CPU:",
            OPENCV_OPENCL_RAISE_ERROR="1",
            OPENCV_OPENCL_CACHE_DIR=folder,
        )
        assert cv2.ocl.useOpenCL()
        yield Path(folder)


def stored_bytes(folder):
    return sum(file.stat().st_size for file in folder.rglob("*.bin"))


@pytest.mark.parametrize("name", OPERATIONS)
def test_operation(programs, name):
    operation, kind, tolerance = OPERATIONS[name]
    colour = np.random.default_rng(1).integers(0, 256, (240, 320, 3), np.uint8)
    grey = colour[..., 0].copy()
    real = grey / np.float32(255)
    image = {"colour": colour, "grey": grey, "real": real, "square": real[:, :240].copy()}[kind]
    before = stored_bytes(programs)
    found = operation(cv2.UMat(image))
    assert stored_bytes(programs) > before, "OpenCV fell back to the host"
    found = found.get() if isinstance(found, cv2.UMat) else found
    assert_allclose(np.float64(found), np.float64(operation(image)), rtol=0, atol=tolerance)
