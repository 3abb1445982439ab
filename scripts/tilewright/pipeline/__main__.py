"""The command of every rule: `python -m tilewright.pipeline STAGE ...`, in the results folder."""

from argparse import ArgumentParser
from pathlib import Path

from tilewright.pipeline.job import Job
from tilewright.pipeline.supervise import STAGES, Task, supervise

parser = ArgumentParser(prog="tilewright.pipeline", description=__doc__)
parser.add_argument("stage", choices=STAGES)
parser.add_argument("--inputs", type=Path, nargs="*", default=[])
parser.add_argument("--receipt", type=Path, required=True)
parser.add_argument("--kernel", default="")
parser.add_argument("--target", default="")
parser.add_argument("--round", type=int, default=0)
parser.add_argument("--shard", type=int, default=0)
parser.add_argument("--cores", type=int, default=1)
given = parser.parse_args()
job = Job(given.kernel, given.target, given.round, given.shard, given.cores)
supervise(Task(given.stage, job, given.receipt), given.inputs)
