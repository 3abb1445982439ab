"""The command of every rule: `python -m tilewright.pipeline STAGE ...`."""

from argparse import ArgumentParser
from pathlib import Path

from tilewright.pipeline.jobs.job import Job
from tilewright.pipeline.jobs.supervise import STAGES, Task, supervise
from tilewright.pipeline.workspace import WORK, Workspace
from tilewright.workers.garbage import collect_rarely

collect_rarely()
parser = ArgumentParser(prog="tilewright.pipeline", description=__doc__)
parser.add_argument("stage", choices=STAGES)
parser.add_argument("--inputs", type=Path, nargs="*", default=[])
parser.add_argument("--receipt", type=Path, required=True)
parser.add_argument("--kernel", default="")
parser.add_argument("--target", default="")
parser.add_argument("--round", type=int, default=0)
parser.add_argument("--shard", type=int, default=0)
parser.add_argument("--cores", type=int, default=1)
parser.add_argument("--group", default="")
given = parser.parse_args()
# As a module of another workflow, the job starts outside the results folder.
results = next(folder for folder in given.receipt.parents if folder.name == WORK).parent
place = given.kernel, given.target, given.round, given.shard, given.cores, given.group
supervise(Task(given.stage, Job(Workspace(results.resolve()), *place)), given.inputs)
