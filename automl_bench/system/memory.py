"""How much memory this process and its workers may use."""

import os
from collections.abc import Iterator
from functools import cache
from pathlib import Path, PurePosixPath

import psutil


def total_memory(root: Path = Path("/")) -> int:
    """The smallest of the machine's memory, the cgroup limits and the SLURM job's limit, in bytes."""
    cores = slurm_number("CPUS_ON_NODE") or slurm_number("CPUS_PER_TASK")
    job_megabytes = slurm_number("MEM_PER_NODE") or slurm_number("MEM_PER_CPU") * cores
    limits = (psutil.virtual_memory().total, job_megabytes * 2**20, *_cgroup_limits(root))
    return min(limit for limit in limits if limit)


def slurm_number(name: str) -> int:
    """The job's variable SLURM_`name`, or 0 outside a job."""
    return _number(os.environ.get(f"SLURM_{name}", ""))


@cache
def _cgroup_limits(root: Path) -> list[int]:
    texts = []
    for folder in _cgroup_folders(root):
        for name in ("memory.max", "memory.high", "memory.limit_in_bytes"):  # the last is cgroup v1's
            texts += _lines(folder / name)
        # cgroup v1 also reports the limit of the parent groups, which a container hides.
        texts += [line.partition("hierarchical_memory_limit ")[2] for line in _lines(folder / "memory.stat")]
    return [_number(text) for text in texts]


def _cgroup_folders(root: Path) -> Iterator[Path]:
    """The folders of this process's memory cgroup and its ancestors, whose limits all apply. See proc(5)."""
    groups = {}
    for line in _lines(root / "proc/self/cgroup"):
        _, controllers, path = line.split(":", 2)
        if not controllers or "memory" in controllers.split(","):
            groups["cgroup" if controllers else "cgroup2"] = PurePosixPath(path)
    for line in _lines(root / "proc/self/mountinfo"):
        mount, _, file_system = line.partition(" - ")
        if group := groups.get(file_system.partition(" ")[0]):
            top_group, mount_point = mount.split()[3:5]
            below = group.relative_to(top_group) if group.is_relative_to(top_group) else PurePosixPath()
            yield from (root / mount_point.lstrip("/") / level for level in (below, *below.parents))


def _lines(path: Path) -> list[str]:
    try:
        return os.fsdecode(path.read_bytes()).splitlines()
    except OSError:
        return []


def _number(text: str) -> int:
    """Return 0 for no limit, which cgroup v2 writes as `max`."""
    return int(text) if text.isdecimal() else 0
