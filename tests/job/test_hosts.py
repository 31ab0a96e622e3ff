"""A job on a workstation, and on two hosts that share nothing but files and TCP."""

import json
import os
import shlex
from pathlib import Path
from signal import SIGINT

from harness import MARLIK, ROOT, assert_one_message, execute, finish, start
from injection import assert_finished, inject, tasks_found, undisturbed, wait_for, write_job
from network import private_host, require

SUBNET = "10.77.0"


def test_the_workstation_script():
    write_job()
    Path("job.yaml").rename("my job.yaml")
    Path("my site").write_text(f"program={shlex.quote(str(MARLIK))}\n")
    script, env = ROOT / "jobs" / "workstation.sh", {"MARLIK_SITE": "./my site"}
    assert "on 3 ranks" in execute([script, "--ranks=3", "my job.yaml"], env=env).stderr
    assert "already finished" in execute([script, "my job.yaml"], env=env).stderr
    assert_one_message(execute([script, "absent.yaml"], env=env, code=2), "absent.yaml")
    write_job()
    assert_finished(undisturbed())


def test_ctrl_c_reaches_the_ranks_as_a_warning_with_no_kill_after_it():
    write_job()
    Path("site").write_text(f"program={shlex.quote(str(MARLIK))}\n")
    command = [ROOT / "jobs" / "workstation.sh", "--ranks=2", "job.yaml"]
    env = {"MARLIK_SITE": "./site"}
    process = start(command, env={**env, **inject("stall", 3, 0, task_ms=20)},
                    start_new_session=True)
    wait_for(Path("stalled").exists)
    os.killpg(process.pid, SIGINT)  # as a terminal does
    assert_one_message(finish(process, 75), "same command", code=75)
    assert tasks_found(execute(command, env=env)) >= 2
    assert_finished(undisturbed())


def test_two_hosts_over_tcp_give_the_same_numbers():
    require()
    job = write_job(replicates=2000)
    with private_host("near") as near, private_host("far") as far:
        near.ip(f"link add wire type veth peer name wire netns {far.pid}")
        for number, host in enumerate([near, far], 1):
            host.ip(f"address add {SUBNET}.{number}/24 dev wire")
            host.ip("link set wire up")
        agent = Path("agent").absolute()  # stands in for ssh
        agent.write_text(f'#!/bin/sh\nshift\nexec {shlex.join(far.enter)} sh -c "$*"\n')
        agent.chmod(0o755)
        env = {"OMPI_MCA_plm_rsh_agent": agent, "OMPI_MCA_btl": "self,tcp",
               "OMPI_MCA_oob_tcp_if_include": "wire", "OMPI_MCA_btl_tcp_if_include": "wire",
               "PRTE_MCA_plm_ssh_agent": agent,
               "PRTE_MCA_rmaps_default_mapping_policy": "node:oversubscribe",
               **inject(task_ms=20)}  # or rank 0 does nearly all before the others connect
        execute([*near.enter, "mpirun", "--host", f"{SUBNET}.1:1,{SUBNET}.2:2", "-n", 3, MARLIK,
                 *job], env=env)
        sent = json.loads(far.ip("-json -stats link show wire"))[0]["stats64"]["tx"]["bytes"]
    assert sent > 100_000  # the far ranks' results; start-up alone takes a few kB
    assert_finished(undisturbed())
