"""A Slurm of one node, with its own munge, key, config and ports, that listens on loopback only."""

import ipaddress
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass
from pathlib import Path

import psutil

PROGRAMS = ("munged", "slurmctld", "slurmd", "sbatch", "srun", "squeue", "scancel", "sinfo")
SITE_FILES = ("/etc/slurm/slurm.conf", "/etc/slurm-llnl/slurm.conf", "/run/slurm/conf")
SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin"])
CONFIG = """
ClusterName=tilewright-test
SlurmctldHost={host}(127.0.0.1)
SlurmctldPort={ports[0]}
SlurmdPort={ports[1]}
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
AuthInfo=socket={folder}/munge.socket
SlurmUser=root
StateSaveLocation={folder}/state
SlurmdSpoolDir={folder}/spool
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/slurmd.pid
SlurmdParameters=config_overrides
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
MpiDefault=none
MailProg=/bin/true
SelectType=select/cons_tres
SelectTypeParameters=CR_CPU
SchedulerParameters=batch_sched_delay=0,sched_min_interval=0
ReturnToService=2
KillWait=2
MinJobAge={remembered_seconds}
PreemptType=preempt/partition_prio
PreemptMode=CANCEL
GresTypes=gpu
NodeName={host} NodeAddr=127.0.0.1 CPUs=16 RealMemory=200000 Gres=gpu:pretend:2
PartitionName=test Nodes=ALL Default=YES State=UP
PartitionName=urgent Nodes=ALL PriorityTier=2 State=UP
"""


def obstacle():
    """Why no Slurm may be started here, if there is a reason."""
    if missing := [name for name in PROGRAMS if not shutil.which(name, path=SEARCH_PATH)]:
        return f"Slurm is not installed: there is no {missing[0]}"
    daemons = {process.info["name"] for process in psutil.process_iter(["name"])}
    is_configured = any(map(os.path.exists, SITE_FILES)) or any(
        name.startswith("SLURM_") for name in os.environ
    )
    if is_configured or daemons & {"slurmctld", "slurmd"}:
        return "this machine has a Slurm of its own"
    if os.getuid():
        return "only root can start Slurm's node daemon"
    try:  # The daemons and srun listen on this address.
        is_local = ipaddress.ip_address(socket.gethostbyname(socket.gethostname())).is_loopback
    except OSError:
        is_local = False
    return None if is_local else "the host's name is not a loopback address"


@dataclass
class Slurm:
    environment: dict[str, str]
    daemons: list[subprocess.Popen]

    def call(self, *command):
        environment = os.environ | self.environment
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=60)
        return done.stdout.strip()

    def jobs(self, *options):
        """Each job's number, state, comment and cores."""
        lines = self.call("squeue", "--noheader", "--format=%i|%T|%k|%C", *options).splitlines()
        return [line.split("|") for line in lines]

    def addresses(self):
        """All that the daemons and their descendants listen on."""
        daemons = [psutil.Process(daemon.pid) for daemon in self.daemons]
        steps = [p for p in psutil.process_iter(["name"]) if p.info["name"] == "srun"]
        sockets = [each for p in daemons + steps for each in p.net_connections()]
        return {each.laddr.ip for each in sockets if each.status == psutil.CONN_LISTEN}


def wait_for(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.1)
    return result


@contextmanager
def running_slurm(remembered_seconds=600):
    """It forgets a job some time after `remembered_seconds` from its end."""
    with ExitStack() as stack:
        # A socket's path must be short, and munge wants everyone to reach it.
        folder = Path(stack.enter_context(tempfile.TemporaryDirectory("-slurm", "", "/tmp")))
        folder.chmod(0o755)
        _configure(folder, remembered_seconds)
        path = os.pathsep.join([str(folder / "bin"), os.environ["PATH"]])
        slurm = Slurm({"SLURM_CONF": str(folder / "slurm.conf"), "PATH": path}, [])

        def start(name, *arguments):
            log = stack.enter_context((folder / f"{name}.log").open("w"))
            command = [shutil.which(name, path=SEARCH_PATH), *arguments]
            environment = os.environ | slurm.environment
            daemon = subprocess.Popen(command, env=environment, stdout=log, stderr=log)
            stack.callback(_stop, daemon, folder / f"{name}.log")
            slurm.daemons.append(daemon)

        files = {"socket": "socket", "key-file": "key", "pid-file": "pid", "seed-file": "seed"}
        start("munged", "--foreground", *(f"--{k}={folder}/munge.{v}" for k, v in files.items()))
        wait_for((folder / "munge.socket").exists, 30)
        start("slurmctld", "-D")
        start("slurmd", "-D")
        wait_for(lambda: slurm.call("sinfo", "--noheader", "--format=%T") == "idle", 60)
        stack.callback(_drain, slurm)
        yield slurm


def _configure(folder, remembered_seconds):
    (folder / "munge.key").touch(0o600)
    (folder / "munge.key").write_bytes(os.urandom(128))
    with socket.socket() as first, socket.socket() as second:
        for probe in (first, second):
            probe.bind(("127.0.0.1", 0))
        ports = first.getsockname()[1], second.getsockname()[1]
    host = socket.gethostname().partition(".")[0]
    (folder / "slurm.conf").write_text(
        CONFIG.format(host=host, ports=ports, folder=folder, remembered_seconds=remembered_seconds)
    )
    # Slurm allots any character device as a GPU.
    (folder / "gres.conf").write_text(
        "".join(f"Name=gpu Type=pretend File=/dev/{name}\n" for name in ("null", "zero"))
    )
    for name in ("state", "spool", "bin"):
        (folder / name).mkdir()
    # Snakemake's plugin calls srun without the variable that leads to this config.
    srun = f'SLURM_CONF={folder}/slurm.conf exec {shutil.which("srun")} "$@"'
    (folder / "bin/srun").write_text(f"#!/bin/sh\n{srun}\n")
    (folder / "bin/srun").chmod(0o755)


def _drain(slurm):
    if numbers := [number for number, *_ in slurm.jobs()]:
        slurm.call("scancel", *numbers)
        wait_for(lambda: not slurm.jobs(), 60)


def _stop(daemon, log):
    daemon.terminate()
    try:
        daemon.wait(20)
    except subprocess.TimeoutExpired:
        daemon.kill()
        daemon.wait()
    print(log.name, *log.read_text().splitlines()[-15:], sep="\n")  # shown if the test fails
