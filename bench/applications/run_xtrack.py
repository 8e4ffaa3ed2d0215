"""Xsuite tracks 4096 particles 10 times round 200 thin magnets. Steady is the time of that."""

from typing import Any

import numpy as np
import xobjects
import xtrack
from numpy.typing import NDArray
from timing import best, report, require_close, timed

TURNS, DRIFT = 10, 1.5
# The quadrupole and sextupole strengths of each magnet.
MAGNETS = [(0.4, 0.2), (-0.4, -0.1)] * 100

start = np.random.default_rng(1).uniform(-1e-3, 1e-3, (2, 4096))
parts = [(xtrack.Multipole(knl=[0, *knl]), xtrack.Drift(length=DRIFT)) for knl in MAGNETS]
ring = xtrack.Line(elements=[element for pair in parts for element in pair])


def track(context: object) -> NDArray[Any]:
    bunch = xtrack.Particles(_context=context, p0c=1e9, x=start[0], px=start[1])
    ring.track(bunch, num_turns=TURNS)
    return np.array([bunch.x.get(), bunch.px.get()])


def set_up() -> object:
    context = xobjects.ContextPyopencl("0.0")
    ring.build_tracker(_context=context)
    track(context)
    return context


first_result, device = timed(set_up)
steady = best(lambda: track(device))
x, px = start.copy()
for quadrupole, sextupole in MAGNETS * TURNS:
    px -= quadrupole * x + sextupole / 2 * x**2
    x += DRIFT * px
require_close(track(device), np.array([x, px]), 1e-6)
report(first_result, steady)
