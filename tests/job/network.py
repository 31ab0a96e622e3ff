"""Network namespaces of a test's own, in which nothing can reach or be reached by the machine."""

import os
import shutil
import subprocess
from contextlib import contextmanager

import pytest

from harness import execute, start


def require(*programs):
    """Skips the test unless this user can make namespaces and has the programs."""
    if os.geteuid() != 0:
        pytest.skip("only root can make network namespaces")
    if missing := [name for name in ("ip", *programs) if not shutil.which(name)]:
        pytest.skip(f"no {', '.join(missing)}; jobs/setup.sh test installs them")
    if subprocess.run(["unshare", "--net", "--uts", "true"], capture_output=True).returncode != 0:
        pytest.skip("this container allows no network namespace")


class Host:
    """A host name and a network with only loopback. `enter` is the prefix of a command there."""

    def __init__(self, pid):
        self.pid = pid
        self.enter = ["nsenter", f"--target={pid}", "--net", "--uts"]

    def ip(self, words):
        return execute([*self.enter, "ip", *words.split()]).stdout


@contextmanager
def private_host(name):
    """Its namespaces are held by a process that ends with the test, however that ends."""
    script = f"hostname {name} && echo && exec cat"
    with start(["unshare", "--net", "--uts", "sh", "-c", script], stdin=subprocess.PIPE) as holder:
        assert holder.stdout.readline(), holder.stderr.read()
        host = Host(holder.pid)
        host.ip("link set lo up")
        yield host
