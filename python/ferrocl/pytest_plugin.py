"""The flags of the pytest plug-in.

pytest loads this module in every run. Unless a flag is given, nothing else is imported or changed.
"""

from __future__ import annotations

import argparse
import os

import pytest

PREFIX = "--ferrocl-"
#: The name under which the hooks of a run that asked for Ferrocl are registered.
HOOKS = "ferrocl-hooks"
#: The value of a flag that was given without one.
BARE = "on"


def pytest_addoption(parser: pytest.Parser) -> None:
    add = parser.getgroup("ferrocl", "running OpenCL tests on Ferrocl").addoption
    add(
        "--ferrocl-check",
        nargs="?",
        const=BARE,
        metavar="LIST",
        help="Fail each test that causes a report: of any check, or with =LIST of those listed",
    )
    add(
        "--ferrocl-profile",
        metavar="PROFILE",
        help="Take on the limits of a device: gpu, or a file with the output of clinfo",
    )
    add(
        "--ferrocl-shake",
        nargs="?",
        const=BARE,
        metavar="SEED",
        help="Vary what the specification leaves open. With =SEED, repeat an earlier run",
    )
    add("--ferrocl-suppress", metavar="FILE", help="Set aside the reports that the file lists")
    add(
        "--ferrocl-allow-no-launches",
        action="store_const",
        const=BARE,
        help="Do not fail a checked run for launching no kernel",
    )


@pytest.hookimpl(tryfirst=True)
def pytest_load_initial_conftests(
    early_config: pytest.Config, parser: pytest.Parser, args: list[str]
) -> None:
    """Starts before any conftest.py, since the device reads its settings when it is first used."""
    options = early_config.known_args_namespace
    # An optional value needs its "=", so that `--ferrocl-check tests` names a folder.
    bare = ["--ferrocl-check", "--ferrocl-shake"]
    if any(word in bare for word in args):
        args[:] = [f"{word}={BARE}" if word in bare else word for word in args]
        options = parser.parse_known_args(args)
        early_config.known_args_namespace.file_or_dir = options.file_or_dir
    start(early_config, options)


@pytest.hookimpl(tryfirst=True)
def pytest_configure(config: pytest.Config) -> None:
    """Starts now if it was a conftest.py that loaded this module."""
    start(config, config.option)


def flags_of_run(options: argparse.Namespace) -> list[str]:
    """Our flags, as `ferrocl run` spells them."""
    flags = []
    for name in ["check", "profile", "shake", "suppress", "allow-no-launches"]:
        value = getattr(options, f"ferrocl_{name.replace('-', '_')}")
        if name == "shake" and value == BARE:
            # So pytest-xdist's workers keep the seed that their controller drew.
            seed = os.environ.get("FERROCL_SHAKE", "")
            value = seed if seed.isdigit() and int(seed) else BARE
        if value == "":
            raise pytest.UsageError(f"{PREFIX}{name} has an empty value")
        if value is not None:
            is_bare = value == BARE and name not in ["profile", "suppress"]
            flags.append(f"--{name}" if is_bare else f"--{name}={value}")
    return flags


def start(config: pytest.Config, options: argparse.Namespace) -> None:
    flags = flags_of_run(options)
    if flags and not config.pluginmanager.has_plugin(HOOKS):
        from ferrocl._device import Device
        from ferrocl._hooks import Hooks

        device = Device(flags)
        config.add_cleanup(device.close)
        config.pluginmanager.register(Hooks(device), HOOKS)
