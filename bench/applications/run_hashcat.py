"""hashcat finds a password from its SHA-256 hash. Steady is 10^8 hashes in its benchmark."""

import hashlib
import os
import shutil
from pathlib import Path

from timing import output_of, report, require, timed

PASSWORD = "iron"
OPTIONS = ["--hash-type=1400", "--opencl-device-types=1", "--quiet"]

# Outside its usual prefix, hashcat looks for its files beside the program.
package = Path(os.environ["APPLICATIONS"]) / "hashcat/usr"
program = Path("hashcat").absolute()
if not program.exists():
    shutil.copy(package / "bin/hashcat", program)
    for path in package.glob("*/hashcat/*"):
        if not Path(path.name).exists():
            Path(path.name).symlink_to(path)

digest = hashlib.sha256(PASSWORD.encode()).hexdigest()
attack = ["--attack-mode=3", "--optimized-kernel-enable", "--potfile-disable", digest, "?l" * 4]
first_result, found = timed(lambda: output_of(str(program), *OPTIONS, *attack))
require(f"{digest}:{PASSWORD}" in found, f"wrong result:\n{found}")
figures = output_of(str(program), *OPTIONS, "--benchmark", "--machine-readable")
report(first_result, 1e8 / float(figures.split(":")[-1]))
