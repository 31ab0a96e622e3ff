"""A real SLURM of two nodes, on the loopback of a network namespace of its own."""

import re
import subprocess
from contextlib import ExitStack, contextmanager

from harness import execute, start
from injection import wait_for
from network import private_host

NODES = ["node1", "node2"]
SETTINGS = """\
ClusterName=private
SlurmctldHost=localhost(127.0.0.1)
SlurmUser=root
AuthType=auth/none
CredType=cred/none
CommunicationParameters=NoCtldInAddrAny,NoInAddrAny
ProctrackType=proctrack/linuxproc
TaskPlugin=task/none
SelectType=select/cons_tres
SlurmdParameters=config_overrides
ReturnToService=2
SchedulerParameters=batch_sched_delay=0,sched_interval=1,sched_min_interval=0
MessageTimeout=60
MailProg=/bin/true
StateSaveLocation={folder}
SlurmctldPidFile={folder}/slurmctld.pid
SlurmdPidFile={folder}/%n.pid
SlurmdSpoolDir={folder}/%n
TmpFS={folder}/%n
NodeName=DEFAULT CPUs=3 RealMemory=4000
NodeName=node1 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17001
NodeName=node2 NodeHostname=localhost NodeAddr=127.0.0.1 Port=17002
PartitionName=usual Nodes=ALL Default=YES
PartitionName=other Nodes=ALL
"""


class Slurm:
    def __init__(self, host, folder):
        self.enter = host.enter
        # Both nodes are one machine, so their ranks must not take each other for neighbours.
        self.env = {"SLURM_CONF": folder / "slurm.conf", "OMPI_MCA_btl": "self,tcp"}

    def run(self, *command, env=None, **options):
        return execute([*self.enter, *command], env={**self.env, **(env or {})}, **options)

    def submit(self, *command, **options):
        """Runs a command that calls sbatch, and returns the job's id."""
        return re.search(r"Submitted batch job (\d+)", self.run(*command, **options).stdout)[1]

    def field(self, job, name):
        """Of `scontrol show job`, for a job or each task of an array."""
        return re.findall(rf"\b{name}=(\S*)", self.run("scontrol", "show", "job", job).stdout)

    def is_gone(self, *selection):
        return not self.run("squeue", "--noheader", *selection).stdout

    def wait(self, job):
        """Until it has left the queue. Returns the state of each of its tasks."""
        wait_for(lambda: self.is_gone(f"--jobs={job}"), pause=0.2)
        return self.field(job, "JobState")

    def cancel_all(self):
        self.run("scancel", "--user=root")
        wait_for(self.is_gone, pause=0.2)


@contextmanager
def daemon(slurm, log, *command):
    """Stopped by its pid, and by the kernel if the test itself is killed."""
    with open(log, "w") as file:
        process = start([*slurm.enter, "setpriv", "--pdeathsig", "TERM", *command], env=slurm.env,
                        stdout=file, stderr=file, cwd=log.parent)
    try:
        yield process
    finally:
        process.terminate()
        try:
            process.wait(10)
        except subprocess.TimeoutExpired:
            process.kill()
            process.wait()


@contextmanager
def private_slurm(folder):
    (folder / "slurm.conf").write_text(SETTINGS.format(folder=folder))
    (folder / "cgroup.conf").write_text("CgroupPlugin=cgroup/v1\n")
    with ExitStack() as stack:
        host = stack.enter_context(private_host("localhost"))
        host.ip("address add 127.0.0.2/8 dev lo")  # or getaddrinfo finds no IPv4 configured
        # The daemons of Open MPI 5 refuse loopback. Both ends of this wire stay in the namespace.
        for command in ("link add wire type veth peer name end",
                        "address add 10.77.1.1/24 dev wire", "link set wire up", "link set end up"):
            host.ip(command)
        slurm = Slurm(host, folder)
        daemons = [stack.enter_context(daemon(slurm, folder / "control.log", "slurmctld", "-D"))]
        for node in NODES:
            (folder / node).mkdir()
            daemons.append(stack.enter_context(
                daemon(slurm, folder / f"{node}.log", "slurmd", "-D", "-N", node)))

        def is_up():
            assert all(each.poll() is None for each in daemons), f"see the logs in {folder}"
            states = slurm.run("sinfo", "-hN", "-p", "usual", "-o", "%T", code=None).stdout
            return states.split() == ["idle"] * len(NODES)
        wait_for(is_up, pause=0.2)
        yield slurm
