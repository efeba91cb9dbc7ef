"""What `client=` takes, and what it refuses with the cause."""

import asyncio

import pytest
from distributed import Client, LocalCluster

import varimp
from tests.studies import run, small

STUDY = small(methods=["squared_correlation"], factors={"predictors": [3], "n": [30]})
PRIVATE = {"n_workers": 1, "processes": False, "protocol": "tcp", "host": "127.0.0.1"}
PRIVATE |= dict.fromkeys(["dashboard_address", "worker_dashboard_address"], "127.0.0.1:0")


def test_a_cluster_serves_as_a_client_and_is_left_running(tmp_path):
    with LocalCluster(**PRIVATE) as cluster:
        assert (run(STUDY, tmp_path / "store", client=cluster).status == 1).all()
        assert cluster.scheduler.n_tasks > 0
        with Client(cluster) as client:
            assert client.submit(abs, -1).result() == 1
    for closed in cluster, client:
        with pytest.raises(varimp.InputError, match=f"this {type(closed).__name__} is closed"):
            run(STUDY, tmp_path / "other", client=closed)
    assert not (tmp_path / "other").exists()


def test_an_asynchronous_client_is_refused_in_its_loop_and_works_from_a_thread(tmp_path):
    async def notebook():
        async with (
            LocalCluster(**PRIVATE, asynchronous=True) as cluster,
            Client(cluster, asynchronous=True) as client,
        ):
            for given in cluster, client:
                with pytest.raises(varimp.InputError, match=r"is asynchronous.*asyncio\.to_thread"):
                    run(STUDY, tmp_path / "first", client=given)
            for store, given in ("first", client), ("second", cluster):
                results = await asyncio.to_thread(run, STUDY, tmp_path / store, client=given)
                assert (results.status == 1).all()

    asyncio.run(notebook())


def test_anything_else_as_a_client_is_refused(tmp_path):
    with pytest.raises(varimp.InputError, match="client is of the type int"):
        run(STUDY, tmp_path, client=4)
