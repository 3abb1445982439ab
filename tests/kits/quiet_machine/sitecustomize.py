"""With this folder on Python's path, no timing is repeated or marked, whatever else runs.

A run with `NO_REPORT` also measures nothing that only the report would show.
"""

import os
import sys
from functools import partialmethod

if any("worker_loop" in argument for argument in sys.orig_argv):
    from tilewright.measure import noise

    noise.noise_in = lambda lost, rounds: None

if os.getenv("TILEWRIGHT_TEST_NO_REPORT") and {"tilewright.pipeline", "select"} <= {*sys.orig_argv}:
    from tilewright.pipeline.jobs.job import Job

    Job.__init__ = partialmethod(Job.__init__, with_report=False)
