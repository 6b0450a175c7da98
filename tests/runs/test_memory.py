"""Limits set by containers and batch systems, on made-up system files."""

from types import SimpleNamespace

import psutil
import pytest

from automl_bench.data.limits import most_bytes
from automl_bench.system.memory import total_memory
from automl_bench.workers.local import memory_limit
from automl_bench.workers.process import default_workers

GB = 2**30
UNLIMITED = 9223372036854771712  # as cgroup v1 writes it
V1 = "36 32 0:33 {} /sys/fs/cgroup/memory rw,relatime shared:9 - cgroup cgroup rw,memory"
V2 = "42 32 0:39 {} /sys/fs/cgroup rw,relatime - cgroup2 cgroup2 rw"


@pytest.fixture(autouse=True)
def host(monkeypatch):
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(total=64 * GB))
    for name in ("MEM_PER_NODE", "MEM_PER_CPU", "CPUS_ON_NODE"):
        monkeypatch.delenv(f"SLURM_{name}", raising=False)


@pytest.mark.parametrize(
    ("groups", "mount", "files", "gigabytes"),
    [
        ("0::/", V2.format("/"), {"memory.max": 2 * GB}, 2),
        ("0::/", V2.format("/"), {"memory.max": "max", "memory.low": GB}, 64),
        ("0::/", V2.format("/"), {"memory.max": 128 * GB}, 64),
        ("0::/job/step", V2.format("/"), {"job/memory.max": 3 * GB, "job/step/memory.max": "max"}, 3),
        ("0::/job/step", V2.format("/"), {"job/step/memory.high": 2 * GB, "other/memory.max": GB}, 2),
        ("0::/pod/a:b/inner", V2.format("/pod/a:b"), {"memory.max": 4 * GB, "inner/memory.max": GB}, 1),
        ("4:memory:/docker/1\n0::/", V1.format("/docker/1"), {"memory/memory.limit_in_bytes": 2 * GB}, 2),
        ("4:cpu,memory:/a/b\n1:pids:/", V1.format("/"), {"memory/a/memory.limit_in_bytes": 5 * GB}, 5),
        ("4:memory:/", V1.format("/"), {"memory/memory.limit_in_bytes": UNLIMITED}, 64),
        ("4:memory:/a", V1.format("/a"), {"memory/memory.stat": f"rss 9\nhierarchical_memory_limit {GB}"}, 1),
    ],
)
def test_the_tightest_control_group_counts(groups, mount, files, gigabytes, tmp_path):
    files = {f"sys/fs/cgroup/{name}": text for name, text in files.items()}
    for name, text in (files | {"proc/self/cgroup": groups, "proc/self/mountinfo": mount}).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{text}\n")
    assert total_memory(tmp_path) == gigabytes * GB


@pytest.mark.parametrize(
    ("variables", "gigabytes"),
    [
        ({}, 64),
        ({"MEM_PER_NODE": "4096"}, 4),
        ({"MEM_PER_NODE": "0"}, 64),
        ({"MEM_PER_CPU": "1024", "CPUS_ON_NODE": "3"}, 3),
    ],
)
def test_a_slurm_jobs_memory_counts(variables, gigabytes, tmp_path, monkeypatch):
    for name, value in variables.items():
        monkeypatch.setenv(f"SLURM_{name}", value)
    assert total_memory(tmp_path) == gigabytes * GB


def test_tables_and_workers_keep_within_the_limit(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 64)
    monkeypatch.setenv("SLURM_MEM_PER_NODE", "1024")
    assert (most_bytes(), memory_limit(1), default_workers()) == (GB / 4, 0.75 * GB, 4)
    monkeypatch.setenv("SLURM_CPUS_ON_NODE", "3")
    assert default_workers() == 3
