"""Control groups as the kernel lays them out, in a folder that stands for /proc/self and /sys/fs/cgroup."""

import pytest

from simstudy.io import memory
from simstudy.settings import InputError

JOB = "slurm/uid_1/job_7"


def write_group(folder, version, limit, held, cached=0):
    """`held` bytes of shared memory count as "file" or "cache" too, but cannot be reclaimed."""
    folder.mkdir(parents=True, exist_ok=True)
    if version == 2:
        stat = f"file {held + cached}\nshmem {held}\ninactive_file {cached // 4}\nactive_file {3 * cached // 4}\n"
        files = {"max": limit or "max", "current": held + cached, "stat": stat}
    else:
        stat = f"cache {held + cached}\nactive_file 0\n"
        stat += f"total_inactive_file {cached // 4}\ntotal_active_file {3 * cached // 4}\n"
        files = {"limit_in_bytes": limit or 2**63 - 4096, "usage_in_bytes": held + cached, "stat": stat}
    for name, content in files.items():
        (folder / f"memory.{name}").write_text(f"{content}".strip() + "\n")


@pytest.fixture(params=[1, 2])
def version(request):
    return request.param


@pytest.fixture
def mount(tmp_path, monkeypatch, version):
    def at(group, root="/"):
        monkeypatch.setattr(memory, "PROCESS", tmp_path)
        groups = f"0::/{group}\n" if version == 2 else f"5:cpu,cpuacct:/other\n4:memory:/{group}\n0::/\n"
        system = "cgroup2 cgroup2 rw" if version == 2 else "cgroup cgroup rw,memory"
        (tmp_path / "cgroup").write_text(groups)
        (tmp_path / "mountinfo").write_text(
            f"27 1 8:1 / / rw - ext4 /dev/sda1 rw\n40 27 0:36 {root} {tmp_path / 'fs'} rw shared:9 - {system}\n"
        )
        return tmp_path / "fs"

    return at


def test_the_tightest_group_above_the_process_counts_and_its_page_cache_is_free(mount, version):
    top = mount(f"{JOB}/step_0/task_0")
    write_group(top / JOB / "step_0/task_0", version, None, 100)
    write_group(top / JOB / "step_0", version, 7000, 100)
    write_group(top / JOB, version, 8000, 3000, cached=4000)
    write_group(top / "slurm", version, 90_000, 5000)
    write_group(top / "slurm/uid_1/job_8", version, 10, 0)
    assert memory.available_memory() == 5000
    with pytest.raises(InputError, match=r"the work needs .* is available; shrink it"):
        memory.require_memory(5001, "the work", "shrink it")


def test_a_container_sees_its_own_group_at_the_mount_point(mount, version):
    write_group(mount("docker/abc", root="/docker/abc"), version, 8000, 1000)
    assert memory.available_memory() == 7000


def test_without_a_limit_the_machine_counts(mount, version):
    write_group(mount(JOB) / JOB, version, None, 1000)
    assert 10**6 < memory.available_memory() < 2**50
