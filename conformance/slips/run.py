"""Runs programs that each have a common mistake, their slip, and their twins without it.

`record` runs them on a real GPU, and prints what became of each. `check` runs them on Ferrocl with
that GPU's profile, all checks and shaking. It fails unless each slip that failed on the GPU is
reported or fails here, and each twin passes with no report.
"""

import argparse
import importlib
import inspect
import json
import os
import signal
import sys
import tempfile
import traceback
import warnings
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from pathlib import Path
from typing import NamedTuple

import pyopencl as cl
from host import Gpu, WrongResult

HERE = Path(__file__).resolve().parent
PROFILE = HERE / "nvidia-h100.clinfo"
RESULTS = HERE / "nvidia-h100.txt"
MISSED = HERE.parent / "expected" / "slips.txt"
SECONDS = 60
PASSES = "passes"
# The program itself has a fault that is not its slip, such as a misspelt name.
BROKEN = "broken"


def load_programs() -> dict[str, Callable[[Gpu], None]]:
    """Each public function of each file in `programs` is a program."""
    programs: dict[str, Callable[[Gpu], None]] = {}
    for file in sorted((HERE / "programs").glob("[a-z]*.py")):
        module = importlib.import_module(f"programs.{file.stem}")
        for name, value in vars(module).items():
            if inspect.isfunction(value) and value.__module__ == module.__name__ and name[0] != "_":
                programs[f"{file.stem}/{name}"] = value
    return programs


PROGRAMS = load_programs()


class Run(NamedTuple):
    ending: str
    reports: list[str]
    output: str

    def __str__(self) -> str:
        return ",".join(self.reports + [self.ending])


def attempt(name: str, slip: bool) -> str:
    try:
        gpu = Gpu(slip)
        PROGRAMS[name](gpu)
        gpu.queue.finish()
    except WrongResult:
        return "wrong"
    except cl.Error as error:
        traceback.print_exc()
        return str(cl.status_code.to_string(error.code, "error%d"))
    except Exception:
        traceback.print_exc()
        return BROKEN
    return PASSES


def run_alone(name: str, slip: bool) -> Run:
    """Runs a program in a process of its own, which is the first to load the OpenCL driver."""
    with tempfile.TemporaryDirectory() as folder:
        ending, reports, output = (Path(folder, it) for it in ("end", "all.jsonl", "output"))
        reports.touch()
        if (child := os.fork()) == 0:
            os.environ["FERROCL_REPORTS"] = str(reports)
            log = os.open(output, os.O_WRONLY | os.O_CREAT | os.O_APPEND)
            os.dup2(log, 1)
            os.dup2(log, 2)
            signal.alarm(SECONDS)
            try:
                ending.write_text(attempt(name, slip))
            finally:
                os._exit(0)
        status = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        lines = reports.read_text().splitlines()
        kinds = sorted({json.loads(line)["text"].split(": ")[1] for line in lines})
        died = "hangs" if status == -signal.SIGALRM else "crashes"
        return Run(died if status else ending.read_text(), kinds, output.read_text("latin-1"))


def run_all(names: list[str], times: int) -> dict[tuple[str, bool], list[Run]]:
    cases = [(name, slip) for name in names for slip in (True, False)]
    with ProcessPoolExecutor(len(os.sched_getaffinity(0)), get_context("fork")) as pool:
        started = {case: [pool.submit(run_alone, *case) for _ in range(times)] for case in cases}
        return {case: [run.result() for run in runs] for case, runs in started.items()}


def read_table(file: Path) -> dict[str, list[str]]:
    rows = [line.partition("#")[0].split() for line in file.read_text().splitlines()]
    return {row[0]: row[1:] for row in rows if row}


def record(names: list[str], times: int) -> int:
    runs = run_all(names, times)
    print(f"# How each program ended in {times} runs, with its slip and without it.")
    for name in names:
        slip, twin = ("|".join(sorted(set(map(str, runs[name, it])))) for it in (True, False))
        print(f"{name:58} {slip:32} {twin}")
        for run in runs[name, True][0], runs[name, False][0]:
            if run.ending not in (PASSES, "wrong"):
                print(name, run.output[-1000:], file=sys.stderr)
    return 0


def check(names: list[str], seed: int, verbose: bool) -> int:
    os.environ.update(FERROCL_CHECK="1", FERROCL_PROFILE=str(PROFILE), FERROCL_SHAKE=str(seed))
    recorded, known = read_table(RESULTS), read_table(MISSED)
    runs = run_all(names, 1)
    faults = [f"{name}: there is no such program" for name in {*recorded, *known} - {*PROGRAMS}]
    failing, caught = [], []
    for name in names:
        (slip,), (twin,) = runs[name, True], runs[name, False]
        on_gpu, twin_on_gpu = recorded.get(name, ["unknown", "unknown"])
        if verbose:
            print(f"{name:58} {on_gpu:32} {slip}")
        failing += [name] * (on_gpu != PASSES)
        caught += [name] * (str(slip) != PASSES)
        if twin_on_gpu != PASSES:
            faults.append(f"{name}: the twin is not recorded as passing on the GPU")
        if str(twin) != PASSES:
            faults.append(f"{name}: the twin ends as {twin}\n{twin.output}")
        if slip.ending in (BROKEN, "hangs"):
            faults.append(f"{name}: the slip ends as {slip}\n{slip.output}")
        if (name in caught) == (name in known):
            fate = "is caught, though it is" if name in known else "is missed, and is not"
            faults.append(f"{name}: the slip {fate} listed in {MISSED.name}")
    print(*faults, sep="\n")
    both = len({*failing} & {*caught})
    print(f"Caught {both} of the {len(failing)} slips that fail on the GPU,", end=" ")
    print(f"and {len(caught) - both} of the {len(names) - len(failing)} that pass there.", end=" ")
    print(f"{sum(str(runs[name, False][0]) == PASSES for name in names)} twins pass.")
    return 1 if faults else 0


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=["check", "record"])
    parser.add_argument("parts", nargs="*", help="only the programs whose names have one of these")
    parser.add_argument("--seed", type=int, default=1, help="for shaking")
    parser.add_argument("--times", type=int, default=5, help="runs of each program to record")
    parser.add_argument("--verbose", action="store_true", help="show how each slip is caught")
    options = parser.parse_intermixed_args()
    names = [name for name in PROGRAMS if any(part in name for part in options.parts or [""])]
    if not names:
        parser.error("no program has such a name")
    warnings.simplefilter("ignore", cl.CompilerWarning)
    if options.action == "record":
        return record(names, options.times)
    return check(names, options.seed, options.verbose)


if __name__ == "__main__":
    sys.exit(main())
