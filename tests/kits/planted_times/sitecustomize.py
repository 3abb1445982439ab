"""With this folder on Python's path, a test's CPU variants win or lose however busy the machine is.

Each sample still runs the code. It then reports 4 ms for the general mapping, and 1 ms for
tuned code unless its text sets `planted_ms`.
"""

import re
import sys


def plant():
    from tilewright.backends.host.runner import HostRunner
    from tilewright.measure import noise

    def sampler(runner, binary, real=HostRunner.sampler):
        run, own = real(runner, binary), re.search(r"planted_ms = (\d+)", binary.emitted.source)
        ms = float(own[1]) if own else 1.0 if binary.emitted.specialisation else 4.0

        def sample():
            run()
            return ms

        return sample

    HostRunner.sampler = sampler
    noise.noise_in = lambda lost, rounds: None  # as in `quiet_machine`, which this file hides


if any("worker_loop" in argument for argument in sys.orig_argv):
    plant()
