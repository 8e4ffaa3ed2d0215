"""Gives each report to the test that was running, and the run its verdict."""

from __future__ import annotations

import json
from collections.abc import Generator
from typing import Any

import pytest

from ferrocl._device import REPORTS, TALLY, Device

NOTHING_CHECKED = (
    "ferrocl: no kernel launch was checked. The tests may have passed over this device, or lost "
    "their FERROCL_ settings. If that is expected, pass --ferrocl-allow-no-launches"
)


class Hooks:
    def __init__(self, device: Device) -> None:
        self.device = device
        #: The reports that were made while no test was running.
        self.strays: list[str] = []
        #: The lines of the device's files, from all of pytest's processes that have finished.
        self.records: dict[str, list[bytes]] = {REPORTS: [], TALLY: []}
        self.has_run_tests = False
        self.launches = 0

    def collect_strays(self) -> None:
        self.device.end_test()
        self.strays += self.device.new_reports()

    def absorb(self, records: dict[str, list[bytes]]) -> None:
        for name, lines in records.items():
            self.records[name] += lines

    def lacks_launches(self) -> bool:
        return self.device.demands_launch and self.has_run_tests and not self.launches

    def pytest_collection_finish(self) -> None:
        self.collect_strays()

    # The innermost wrapper, so that pytest still captures what the device writes.
    @pytest.hookimpl(hookwrapper=True, trylast=True)
    def pytest_runtest_call(self) -> Generator[None, Any, None]:
        yield
        self.device.end_test()

    pytest_runtest_setup = pytest_runtest_teardown = pytest_runtest_call

    # The outermost wrapper, so that neither an expected failure nor a skip hides a report.
    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self) -> Generator[None, Any, None]:
        result: pytest.TestReport = (yield).get_result()
        text = "\n".join(self.device.new_reports())
        if text and result.failed:
            result.sections.append(("Ferrocl's reports", text))
        elif text:
            result.outcome, result.longrepr = "failed", text
            vars(result).pop("wasxfail", None)

    def pytest_runtest_logreport(self) -> None:
        self.has_run_tests = True

    @pytest.hookimpl(optionalhook=True)
    def pytest_testnodedown(self, node: Any) -> None:
        """Takes over from a worker of pytest-xdist. One that crashed has left nothing."""
        strays, records = getattr(node, "workeroutput", {}).pop("ferrocl", ([], {}))
        self.strays += strays
        self.absorb(records)

    # After pytest's own hook, which tears down the fixtures of a run that was cut short.
    @pytest.hookimpl(trylast=True)
    def pytest_sessionfinish(self, session: pytest.Session) -> None:
        self.collect_strays()
        self.absorb(self.device.records())
        if hasattr(session.config, "workeroutput"):
            session.config.workeroutput["ferrocl"] = (self.strays, self.records)
            return
        self.device.pass_on(self.records)
        counts = [json.loads(line) for line in self.records[TALLY]]
        self.launches = sum(n for n, what in counts if isinstance(what, dict) and "Launch" in what)
        has_failed = self.records[REPORTS] or self.lacks_launches()
        if has_failed and session.exitstatus == pytest.ExitCode.OK:
            session.exitstatus = pytest.ExitCode.TESTS_FAILED

    def pytest_terminal_summary(self, terminalreporter: pytest.TerminalReporter) -> None:
        write = terminalreporter.write_line
        if self.strays:
            terminalreporter.section("Ferrocl's reports from outside any test", red=True)
            # Every worker collects all tests, and so makes the same reports.
            write("\n".join(dict.fromkeys(self.strays)))
        if self.lacks_launches():
            write(NOTHING_CHECKED, red=True)
        elif self.launches:
            write(
                f"ferrocl: checked {self.launches} {'launches' if self.launches > 1 else 'launch'}"
            )
        if count := len(self.records[REPORTS]):
            write(f"ferrocl: the run has {count} {'reports' if count > 1 else 'report'}", red=True)
        if self.device.seed:
            write(f"ferrocl: to repeat this run, pass --ferrocl-shake={self.device.seed}")
