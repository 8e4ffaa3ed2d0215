"""darktable denoises, blurs and sharpens a megapixel. Steady is the time of its pipeline."""

import re
import struct
from pathlib import Path
from typing import Any
from xml.etree.ElementTree import Element, ElementTree, SubElement

import numpy as np
from numpy.typing import NDArray
from timing import output_of, reference, report, require, require_close, timed

SIDE = 1000
# Each module's name, the version of its parameters, and those.
MODULES = [
    ("nlmeans", 2, struct.pack("4f", 2, 60, 0.7, 1)),
    ("bloom", 1, struct.pack("3f", 10, 70, 20)),
    ("highpass", 1, struct.pack("2f", 40, 60)),
    ("sharpen", 1, struct.pack("3f", 3, 0.8, 0.2)),
]
SPACES = {
    "xmlns:x": "adobe:ns:meta/",
    "xmlns:rdf": "http://www.w3.org/1999/02/22-rdf-syntax-ns#",
    "xmlns:darktable": "http://darktable.sf.net/",
}


def attributes(**values: object) -> dict[str, str]:
    return {f"darktable:{name}": str(value) for name, value in values.items()}


def write_inputs() -> None:
    ramp = np.linspace(0, 20, SIDE)
    waves = 0.4 + 0.3 * np.sin(ramp[:, None, None] * [1, 2, 3]) * np.cos(ramp[:, None])
    pixels = np.random.default_rng(1).normal(waves, 0.03).astype("<f4")
    Path("in.pfm").write_bytes(f"PF\n{SIDE} {SIDE}\n-1.0\n".encode() + pixels.tobytes())
    root = Element("x:xmpmeta", SPACES)
    about = attributes(xmp_version=5, history_end=len(MODULES), iop_order_version=2)
    description = SubElement(SubElement(root, "rdf:RDF"), "rdf:Description", about)
    steps = SubElement(SubElement(description, "darktable:history"), "rdf:Seq")
    for number, (name, version, values) in enumerate(MODULES):
        step = attributes(num=number, operation=name, modversion=version, params=values.hex())
        SubElement(steps, "rdf:li", step | attributes(enabled=1, multi_priority=0))
    ElementTree(root).write("in.xmp", "UTF-8", xml_declaration=True)


def develop(*options: str) -> str:
    Path("out.pfm").unlink(missing_ok=True)
    logs = "-d", "opencl", "-d", "perf"
    return output_of("darktable-cli", "in.pfm", "in.xmp", "out.pfm", "--core", *logs, *options)


def picture() -> NDArray[Any]:
    return np.frombuffer(Path("out.pfm").read_bytes()[-12 * SIDE**2 :], "<f4")


def on_host() -> NDArray[Any]:
    develop("--disable-opencl")
    return picture()


def on_device() -> str:
    """darktable disables a device that is a CPU when it first sees it, so that is undone.

    It also turns OpenCL off for a device that seems slow, unless the command line turns it on.
    """
    for _ in range(2):
        log = develop("--conf", "opencl=TRUE", "--conf", "opencl_scheduling_profile=very fast GPU")
        if "`sharpen' on GPU" in log:
            break
        settings = Path("darktable/darktablerc")
        text = settings.read_text()
        settings.write_text(re.sub(r"(\ncldevice_\w+=(\S+ ){7})1", r"\g<1>0", text))
    return log


write_inputs()
first_result, log = timed(on_device)
require(log.count("' on GPU") >= len(MODULES), f"the device was not used:\n{log}")
require_close(picture(), reference(on_host), 5e-3)
report(first_result, float(re.findall(r"pipeline processing took ([\d.]+)", log)[-1]))
