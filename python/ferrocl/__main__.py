"""Replaces Python with the `ferrocl` command."""

import os
import signal
import sys

from ferrocl import COMMAND


def main() -> None:
    # Python ignores these, and the program under `ferrocl run` would inherit that.
    for ignored in [signal.SIGPIPE, signal.SIGXFSZ]:
        signal.signal(ignored, signal.SIG_DFL)
    os.execv(COMMAND, ["ferrocl", *sys.argv[1:]])


if __name__ == "__main__":
    main()
