"""OpenMM moves a 3 nm box of water with PME. Steady is the time of 20 steps."""

from typing import Any

import numpy as np
import openmm
from numpy.typing import NDArray
from openmm import app
from timing import best, report, require_close, timed

field = app.ForceField("amber14/tip3p.xml")
box = app.Modeller(app.Topology(), [])
box.addSolvent(field, boxSize=openmm.Vec3(3, 3, 3))
system = field.createSystem(box.topology, nonbondedMethod=app.PME, constraints=app.HBonds)


def context_on(platform: str, positions: object) -> Any:
    integrator = openmm.LangevinMiddleIntegrator(300, 10, 0.001)
    context = openmm.Context(system, integrator, openmm.Platform.getPlatformByName(platform))
    context.setPositions(positions)
    return context


def forces(context: Any) -> NDArray[Any]:
    return np.array(context.getState(forces=True).getForces(asNumpy=True))


def advance(context: Any, steps: int) -> Any:
    context.getIntegrator().step(steps)
    context.getState()
    return context


first_result, device = timed(lambda: advance(context_on("OpenCL", box.positions), 1))
steady = best(lambda: advance(device, 20))
host = context_on("CPU", device.getState(positions=True).getPositions())
require_close(forces(device), forces(host), 2e-3)
report(first_result, steady)
