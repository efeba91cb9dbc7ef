"""One rule gives the usable cores, and it heeds a container's quota."""

import pytest

from varimp.base import threads
from varimp.base.threads import thread_count
from varimp.cluster.connection import Where

OLD = {"cpu/cpu.cfs_period_us": "100000\n"}


@pytest.mark.parametrize(
    ("groups", "files", "expected"),
    [
        ("0::/", {"cpu.max": "150000 100000\n"}, 2),
        ("0::/", {"cpu.max": "20000 100000\n"}, 1),
        ("0::/", {"cpu.max": "max 100000\n"}, None),
        ("0::/pod/a:b", {"pod/cpu.max": "300000 100000", "pod/a:b/cpu.max": "max 100000"}, 3),
        ("0::/pod/one", {"pod/cpu.max": "800000 100000", "pod/one/cpu.max": "200000 50000"}, 4),
        ("3:cpuset:/\n2:cpu,cpuacct:/docker/unseen", OLD | {"cpu/cpu.cfs_quota_us": "400000\n"}, 4),
        ("1:cpu:/\n0::/", OLD | {"cpu/cpu.cfs_quota_us": "-1\n"}, None),
        (None, {}, None),
    ],
)
def test_quota_is_the_tightest_of_a_group_and_those_above_it(tmp_path, groups, files, expected):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | ({"proc/self/cgroup": groups} if groups else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(text)
    assert threads.quota_of_cores(tmp_path) == expected


@pytest.mark.parametrize(("quota", "expected"), [(3, 3), (100, 4), (None, 4)])
def test_threads_and_the_private_cluster_keep_to_the_quota(monkeypatch, quota, expected):
    monkeypatch.setattr(threads, "_allowed_cores", lambda: 4)
    monkeypatch.setattr(threads, "quota_of_cores", lambda: quota)
    assert thread_count(None) == expected
    with Where().connect(jobs=50) as connection:
        assert sum(connection.client.nthreads().values()) == expected
