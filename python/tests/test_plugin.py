"""The pytest plug-in, run by pytest in a subprocess on the `ferrocl` that is on the PATH."""

import os
import re
import subprocess
import sys
import textwrap
import xml.etree.ElementTree as ElementTree
from pathlib import Path

import pytest

# The context is made on import, before pytest has configured its plug-ins.
CONFTEST = """
import pyopencl as cl

context = cl.create_some_context(interactive=False)
queue = cl.CommandQueue(context)
buffer = cl.Buffer(context, cl.mem_flags.COPY_HOST_PTR, hostbuf=bytes(64))
fill = cl.Kernel(cl.Program(context, '''
    kernel void fill(global uint *x, uint steps) {
        volatile uint value = 1;
        for (uint step = 0; step < steps; step++) value = value * 3 + 1;
        x[get_global_id(0)] = value;
    }''').build(), "fill")
fill.set_scalar_arg_dtypes([None, "uint32"])

def launch(items, steps=0, **options):
    return fill(queue, (items,), None, buffer, steps, **options)

def good():
    launch(16).wait()

def bad():
    launch(17)
    queue.finish()

def forgotten():
    launch(17, steps=1_000_000)
"""

IMPORTS = """
import os, subprocess, sys
import pyopencl as cl
import pytest
from conftest import *
"""

MIXED = """
def in_child(code):
    subprocess.run([sys.executable, "-c", f"import conftest; conftest.{code}"], check=True)

@pytest.fixture
def bad_setup(): bad()

@pytest.fixture
def bad_teardown():
    yield
    forgotten()

def test_good_first(): good()
def test_bad(): bad()
def test_bad_again(): bad()
def test_bad_forgotten(): forgotten()
def test_good_after_forgotten(): good()
def test_bad_setup(bad_setup): pass
def test_bad_teardown(bad_teardown): pass
def test_good_after_teardown(): good()
def test_bad_child(): in_child("forgotten()")
def test_good_child(): in_child("good()")

@pytest.mark.parametrize("time", [1, 2])
def test_bad_call(time):
    with pytest.raises(cl.Error):
        cl.enqueue_copy(queue, bytearray(65), buffer)

@pytest.mark.xfail
def test_bad_expected():
    bad()
    assert False

def test_bad_skipped():
    bad()
    pytest.skip()

def test_good_last(): good()
"""


@pytest.fixture
def run(tmp_path):
    def run(tests, *flags, before=(), load=("-p", "ferrocl.pytest_plugin"), conftest=CONFTEST):
        (tmp_path / "conftest.py").write_text(conftest)
        (tmp_path / "test_it.py").write_text(IMPORTS + textwrap.dedent(tests))
        result = subprocess.run(
            [*before, sys.executable, "-m", "pytest", *load, "--junitxml=out.xml", *flags],
            cwd=tmp_path,
            env=os.environ | variables,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            text=True,
            timeout=300,
        )
        print(result.stdout)
        return result.returncode, result.stdout

    variables = {
        "PYTHONPATH": str(Path(__file__).parents[1]),
        "PYOPENCL_NO_CACHE": "1",
        "FERROCL_CACHE_DIR": str(tmp_path / "cache"),
    }
    return run


@pytest.mark.parametrize("flag", ["-n0", "-n2", "--ferrocl-shake"])
def test_only_the_tests_that_cause_reports_fail(run, tmp_path, flag):
    status, output = run(MIXED, flag, "--ferrocl-check", "test_it.py")
    cases = list(ElementTree.parse(tmp_path / "out.xml").iter("testcase"))
    assert (status, len({case.get("name") for case in cases})) == (1, 15)
    for case in cases:
        faults = "".join(it.text for it in case if it.tag in ["failure", "error"])
        reports = re.findall("ferrocl: (?:out-of-bounds|api-misuse)", faults)
        assert len(reports) == case.get("name").startswith("test_bad"), case.get("name")
    assert "the run has 10 reports" in output and "outside any test" not in output


def test_nothing_changes_without_a_flag(run):
    tests = """
        def test_it():
            assert "FERROCL_REPORTS" not in os.environ and "ferrocl._device" not in sys.modules
    """
    status, output = run(tests, conftest="")
    assert status == 0 and "ferrocl:" not in output


@pytest.mark.parametrize("workers", ["0", "2"])
def test_a_run_must_check_a_launch(run, workers):
    tests, flags = (
        "def test_one(): pass\ndef test_two(): good()",
        ["--ferrocl-check", "-n", workers],
    )
    status, output = run(tests, *flags)
    assert status == 0 and "checked 1 launch" in output
    status, output = run(tests, *flags, "-k", "one")
    assert status == 1 and "no kernel launch was checked" in output


def test_pyopencl_runs_a_test_on_one_device(run):
    tests = """
        from pyopencl.tools import pytest_generate_tests_for_pyopencl as pytest_generate_tests
        def test_it(ctx_factory): good()
    """
    assert "= 1 passed" in run(tests, "--ferrocl-check")[1]


def test_a_run_may_be_excused_from_launching(run):
    for flag in ["--ferrocl-allow-no-launches", "--collect-only"]:
        assert run("def test_it(): pass", "--ferrocl-check", flag)[0] == 0


@pytest.mark.parametrize("workers", ["0", "1"])
def test_a_report_during_collection_fails_the_run_and_no_test(run, workers):
    status, output = run("forgotten()\ndef test_it(): good()", "--ferrocl-check", "-n", workers)
    assert status == 1 and "1 passed" in output
    assert re.search("outside any test.*\nferrocl: out-of-bounds", output)


def test_a_launch_behind_a_user_event_belongs_to_the_test_that_sets_it(run):
    tests = """
        gate = cl.UserEvent(context)
        def test_enqueues():
            launch(16, wait_for=[gate])
            forgotten()
        def test_sets(): gate.set_status(cl.command_execution_status.COMPLETE)
    """
    output = run(tests, "--ferrocl-check")[1]
    assert "1 failed, 1 passed" in output and "FAILED test_it.py::test_sets" in output


def test_a_launch_that_does_not_end_fails_its_test_alone(run):
    tests = """
        import ferrocl._device
        def test_endless():
            ferrocl._device.PATIENCE_IN_MILLISECONDS = 10
            launch(16, steps=2**32 - 1)
        def test_next(): pass
    """
    output = run(tests, "--ferrocl-check")[1]
    assert "1 failed, 1 passed" in output and "ferrocl: incomplete: 1 of the commands" in output


def test_the_list_the_profile_and_the_suppressions_apply(run, tmp_path):
    (tmp_path / "known faults").write_text("out-of-bounds fill *\n")
    tests = """
        def test_it():
            assert context.devices[0].type & cl.device_type.GPU
            bad()
            with pytest.raises(cl.Error):
                cl.enqueue_copy(queue, bytearray(65), buffer)
    """
    flags = ["--ferrocl-profile", "gpu", "--ferrocl-suppress", "known faults"]
    assert run(tests, "--ferrocl-check=bounds", *flags)[0] == 0


@pytest.mark.parametrize("seed", ["", "=7"])
def test_the_workers_are_shaken_with_the_seed_that_the_summary_names(run, seed):
    tests = """
        def test_it():
            good()
            print("the worker has", os.environ["FERROCL_SHAKE"])
    """
    status, output = run(tests, f"--ferrocl-shake{seed}", "-n1", "-rP")
    own = re.search(r"the worker has (\d+)", output)[1]
    assert status == 0 and f"--ferrocl-shake={own}\n" in output and seed in ["", f"={own}"]


@pytest.mark.parametrize(
    "flag, words",
    [
        ("--ferrocl-check=bonds", "bounds"),
        ("--ferrocl-check=", "empty"),
        ("--ferrocl-shake=soon", "seed"),
        ("--ferrocl-profile=absent", "absent"),
        ("--ferrocl-suppress=absent", "absent"),
    ],
)
def test_a_bad_value_is_a_usage_error(run, flag, words):
    status, output = run("def test_it(): good()", flag)
    assert status == pytest.ExitCode.USAGE_ERROR and words in output


def test_loading_from_a_conftest_works_unless_the_device_is_in_use(run):
    line = "pytest_plugins = ['ferrocl.pytest_plugin']\n"
    tests = CONFTEST + "def test_it(): bad()"
    assert "1 failed" in run(tests, "--ferrocl-check", load=[], conftest=line)[1]
    late = {"load": [], "conftest": line + CONFTEST, "before": ["ferrocl", "run"]}
    status, output = run("def test_it(): bad()", "--ferrocl-check", **late)
    assert status == pytest.ExitCode.USAGE_ERROR and "too late" in output


def test_a_ferrocl_run_round_pytest_hears_of_each_report_once(run):
    before = ["ferrocl", "run", "--check", "--report", "checks.xml"]
    output = run("def test_it(): bad()", "--ferrocl-check", "-n", "1", before=before)[1]
    assert "checked 1 launch of 1 kernel" in output
    assert re.search(r"fill +argument 'x' +1 out-of-bounds", output)
