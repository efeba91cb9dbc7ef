import socket
import time

import numpy as np
import psutil
import xarray as xr

import varimp
from tests.studies import small

# About 20 jobs of a quarter of a second or less.
STUDY = small(replications=1000, methods={"shapley": {}, "forest_permutation": {"trees": 1000}})
STORE = "results/small.zarr"
NO_PAGES = ("--no-dashboard", "--dashboard-address", "127.0.0.1:0")


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it did not happen in time"
        time.sleep(0.05)
    return found


def accepts(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


def listening(process):
    """The addresses on which a process and its children listen."""
    family = [psutil.Process(process.pid), *psutil.Process(process.pid).children(recursive=True)]
    return {
        each.laddr for member in family for each in member.net_connections("inet") if each.status == "LISTEN"
    }


def finish(process, status=0):
    """Wait for a program, and return what it printed."""
    process.wait(300)
    text = process.log.read_text()
    assert process.returncode == status, text
    assert "Traceback" not in text, text
    assert "Unclosed" not in text, text
    return text


def assert_identical(expected, store=STORE):
    xr.testing.assert_equal(varimp.open_results(store), expected)


def assert_truthful(expected, store=STORE):
    """What the store calls done is right, what it calls pending is empty, and the counts agree."""
    results = varimp.open_results(store).load()
    expected = expected.isel(replication=slice(results.sizes["replication"]))
    assert set(results.status.values.ravel()) <= {0, 1}
    np.testing.assert_array_equal(results.importance, expected.importance.where(results.status == 1))
    return results


class Dask:
    """A scheduler on loopback, and workers on request."""

    def __init__(self, spawn, program="dask"):
        self.spawn, self.program, self.port = spawn, program, free_port()
        self.address = f"tcp://127.0.0.1:{self.port}"
        self.start()

    def start(self):
        self.scheduler = self.spawn(self.program, "scheduler", "--host", self.address, *NO_PAGES)
        until(lambda: accepts(self.port))

    def worker(self, *options, before=(), nanny=False, program="dask", **popen):
        own = ["--host", "127.0.0.1", "--nthreads", 1, "--nanny" if nanny else "--no-nanny", *NO_PAGES]
        return self.spawn(*before, program, "worker", self.address, *own, *options, **popen)

    def run(self, study, *options):
        return self.spawn("varimp", "run", study, "--scheduler", self.address, "--no-report", *options)
