"""LuxCore traces paths round two tetrahedra. Steady is the time of a million samples."""

import os
import time
from typing import Any

import numpy as np
import pyluxcore
from numpy.typing import NDArray
from timing import reference, report, require_close, timed

SIDE, SAMPLES = 96, 200_000
TETRAHEDRON = [0, 1, 2, 0, 3, 1, 1, 3, 2, 2, 3, 0]
SCENE = {
    "camera.lookat.orig": [5, 0, 2],
    "camera.lookat.target": [0, 0, 0.5],
    "lights.all.type": ["constantinfinite"],
    "materials.green.type": ["matte"],
    "materials.green.kd": [0.2, 0.6, 0.3],
    "materials.silver.type": ["mirror"],
    "materials.silver.kr": [0.8, 0.7, 0.6],
    "objects.left.material": ["green"],
    "objects.left.vertices": [1, -1, 0, -1, 0, 0, -1, -2, 0, 0, -1, 2],
    "objects.left.faces": TETRAHEDRON,
    "objects.right.material": ["silver"],
    "objects.right.vertices": [1, 1, 0, -1, 2, 0, -1, 0, 0, 0, 1, 1.5],
    "objects.right.faces": TETRAHEDRON,
}
SETTINGS = {
    "film.width": SIDE,
    "film.height": SIDE,
    "film.hw.enable": 0,
    "opencl.cpu.use": 1,
    "opencl.native.threads.count": 0,
    "opencl.task.count": 8192,
}


def properties(values: dict[str, Any]) -> Any:
    result = pyluxcore.Properties()
    for name, value in values.items():
        result.Set(pyluxcore.Property(name, value))
    return result


def sample(session: Any, least: int) -> float:
    """Waits until the film has this many samples, and gives the number that it has."""
    while True:
        session.UpdateStats()
        count: float = session.GetStats().Get("stats.renderengine.total.samplecount").GetFloat()
        if count >= least:
            return count
        time.sleep(0.02)


def start(engine: str) -> Any:
    scene = pyluxcore.Scene()
    scene.Parse(properties({f"scene.{name}": value for name, value in SCENE.items()}))
    settings = properties(SETTINGS | {"renderengine.type": engine})
    session = pyluxcore.RenderSession(pyluxcore.RenderConfig(settings, scene))
    session.Start()
    sample(session, 1)
    return session


def finish(session: Any) -> NDArray[Any]:
    """The engines sample differently, so this gives the means of 6 x 6 areas."""
    sample(session, SAMPLES)
    pixels = np.empty((6, SIDE // 6, 6, SIDE // 6, 3), np.float32)
    session.GetFilm().GetOutputFloat(pyluxcore.FilmOutputType.RGB, pixels.reshape(-1))
    session.Stop()
    means: NDArray[Any] = pixels.mean(axis=(1, 3))
    return means


pyluxcore.Init(lambda _message: None)
first_result, device = timed(lambda: start("PATHOCL"))
before = sample(device, SAMPLES)
seconds, after = timed(lambda: sample(device, int(before) + SAMPLES))
require_close(finish(device), reference(lambda: finish(start("PATHCPU"))), 0.03)
report(first_result, seconds * 1e6 / (after - before))
# LuxCore's threads call the logger while the interpreter shuts down.
os._exit(0)
