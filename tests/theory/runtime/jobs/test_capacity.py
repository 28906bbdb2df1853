"""The memory check, on mock files of the kernel's cgroups."""

from types import SimpleNamespace

import psutil
import pytest

from theory.runtime.jobs import capacity

GB = 10**9
NO_LIMIT = 9223372036854771712  # as version 1 writes it
JOB_2, JOB_1 = "system.slice/slurmstepd.scope/job_7", "slurm/uid_1/job_7"


@pytest.mark.parametrize(
    ("membership", "files", "free"),
    [
        (
            f"0::/{JOB_2}/step_0/user/task_0",
            {
                f"{JOB_2}/step_0/user/task_0/memory.max": "max",
                f"{JOB_2}/step_0/memory.max": 9 * GB,
                f"{JOB_2}/memory.max": 8 * GB,
                f"{JOB_2}/memory.stat": f"anon {2 * GB}\nfile {6 * GB}\nshmem {GB}",  # cached files can go
                "system.slice/slurmstepd.scope/job_8/memory.max": 2 * GB,
            },
            5,
        ),
        (
            f"5:cpu,cpuacct:/other\n4:memory:/{JOB_1}/step_0\n0::/",
            {
                "memory/memory.limit_in_bytes": NO_LIMIT,
                f"memory/{JOB_1}/step_0/memory.limit_in_bytes": NO_LIMIT,
                f"memory/{JOB_1}/memory.limit_in_bytes": 8 * GB,
                f"memory/{JOB_1}/memory.stat": f"rss 0\ntotal_cache {5 * GB}\ntotal_rss {2 * GB}",
                "memory/other/memory.limit_in_bytes": 2 * GB,
            },
            6,
        ),
        ("0::/", {"memory.max": 4 * GB}, 3),
        ("4:memory:/docker/abc", {"memory/memory.limit_in_bytes": 4 * GB}, 3),  # mounted at its own group
        ("0::/a", {"a/memory.max": GB // 2}, 0),
        ("0::/a", {"a/memory.max": "max"}, 100),
        (None, {}, 100),
    ],
)
def test_the_tightest_group_around_the_process_counts(tmp_path, monkeypatch, membership, files, free):
    for name, content in (files | ({"own": membership} if membership else {})).items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(f"{content}\n")
    monkeypatch.setattr(capacity, "MEMBERSHIP", tmp_path / "own")
    monkeypatch.setattr(capacity, "GROUPS", tmp_path)
    monkeypatch.setattr(psutil, "virtual_memory", lambda: SimpleNamespace(available=100 * GB))
    monkeypatch.setattr(psutil.Process, "memory_info", lambda process: SimpleNamespace(rss=GB, vms=GB))
    monkeypatch.delattr(psutil, "RLIMIT_AS", raising=False)
    assert capacity.free_memory() == pytest.approx(0.9 * free * GB)
    for size in (free + 1) * GB, 10**400:
        with pytest.raises(ValueError, match="The work needs"):
            capacity.require_memory("The work", size, "ask for less")
