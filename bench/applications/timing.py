"""What the applications' scripts share.

Each script runs one application in the working directory, on the only device that it can see. It
fails if the result is wrong, and otherwise prints its times as a last line of JSON. The directory
is also the home directory, and lasts from one run to the next.
"""

import json
import os
import subprocess
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
from numpy.typing import NDArray

STEADY_SECONDS = 2

Result = TypeVar("Result")


def timed(work: Callable[[], Result]) -> tuple[float, Result]:
    start = time.perf_counter()
    result = work()
    return time.perf_counter() - start, result


def best(work: Callable[[], object]) -> float:
    """The best time of some repetitions, which are at least two."""
    times = [timed(work)[0]]
    while len(times) < 2 or sum(times) < STEADY_SECONDS:
        times.append(timed(work)[0])
    return min(times)


def output_of(*command: str) -> str:
    done = subprocess.run(command, capture_output=True, text=True, errors="replace", input="")
    require(
        done.returncode == 0, f"{command[0]} gave {done.returncode}:\n{done.stdout}{done.stderr}"
    )
    return done.stdout + done.stderr


def reference(compute: Callable[[], NDArray[Any]]) -> NDArray[Any]:
    """A result of the application's own CPU code, which all devices and runs share."""
    path = Path(os.environ["REFERENCE_FILE"])
    if not path.exists():
        np.save(path, compute())
    result: NDArray[Any] = np.load(path)
    return result


def require(condition: bool, complaint: str) -> None:
    if not condition:
        raise SystemExit(complaint)


def require_close(got: NDArray[Any], wanted: NDArray[Any], share: float) -> None:
    """The mean error may be this share of the mean magnitude."""
    error = np.abs(got - wanted).mean() / np.abs(wanted).mean()
    require(bool(error <= share), f"wrong result: the error is {error:.2g}, and may be {share}")


def report(first_result: float, steady: float) -> None:
    print(json.dumps({"first_result": first_result, "steady": steady}), flush=True)
