import os
import shutil
import signal
import subprocess
import time
from pathlib import Path

import pytest

from simstudy.config.slurm import QueueWatcher
from simstudy.settings import InputError
from tests.conftest import need
from tests.study.cheap_study import blocks, run, started, summary, unbroken, wait_until, write

SLURM = ["hydra/launcher=slurm", "hydra.launcher.mem_gb=1"]
# At its first start, a job stores some work and then stays in this method until a signal ends that.
STALLING = """
import os, pathlib, time

def stall(sample, rng):
    folder = pathlib.Path(__file__).parent
    if "SLURM_JOB_ID" in os.environ and not (folder / "signalled").exists():
        if "SLURM_RESTART_COUNT" not in os.environ and any(folder.glob("out/store/*/*/*.parquet")):
            (folder / "pid").write_text(str(os.getpid()))
            (folder / "stalled").touch()
            time.sleep(120)
    return rng.random(3)
"""


@pytest.fixture
def slurm(monkeypatch):
    """Only ever the cluster of .ci/slurm, never one that the machine belongs to."""
    monkeypatch.setenv("SLURM_CONF", config := "/var/lib/simstudy-slurm/slurm.conf")
    up = shutil.which("scontrol") and Path(config).exists()
    need(up and not subprocess.run(["scontrol", "ping"], capture_output=True).returncode, "needs `bash .ci/slurm`")


@pytest.mark.parametrize("words", [["workers=2"], ["workers=4"], ["hydra/launcher=joblib", "workers=2", "jobs=3"]])
def test_parallel_runs_equal_a_serial_one(tmp_path, words):
    study = write(tmp_path)
    run(study, tmp_path / "out", *words)
    assert summary(tmp_path / "out") == unbroken(study)


def test_one_scenario_over_three_slurm_jobs_equals_a_serial_run(tmp_path, slurm):
    study = write(tmp_path, workers=None, methods=["mulm", "cores"], method={"cores": {"target": "own.py:cores"}})
    with started(study, tmp_path / "out", *SLURM, "jobs=3", "hydra.launcher.cpus_per_task=1") as process:
        assert process.wait(90) == 0, process.stderr.read()
    seen = {tuple(line.split()) for line in (tmp_path / "seen").read_text().splitlines()}
    assert [threads for _, threads in seen] == ["1"] * 3  # a job with one core is one process with one thread
    assert summary(tmp_path / "out") == unbroken(study, "workers=1")


@pytest.mark.parametrize("cores", [1, 2])
def test_a_slurm_job_that_is_warned_of_its_time_limit_is_requeued_and_resumes(tmp_path, slurm, cores):
    study, out = write(tmp_path, replicates=100, workers=cores), tmp_path / "out"
    with started(study, out, *SLURM, "hydra.launcher.timeout_min=10", pause=0.02) as process:
        wait_until(lambda: blocks(out))
        log = next(out.glob("jobs/**/*_log.out"))
        subprocess.run(["scancel", "--signal=USR2", log.parent.name], check=True)
        assert process.wait(90) == 0, process.stderr.read()
    assert "timed-out" in log.read_text()
    assert log.read_text().count("Starting with JobEnvironment") in (2, 3)  # the SIGTERM of a requeue may restart it
    assert summary(out) == unbroken(study, "workers=1")


def stalling(folder, workers):
    (folder / "stalling.py").write_text(STALLING)
    return write(folder, workers=workers, methods=["mulm", "stall"], method={"stall": {"target": "stalling.py:stall"}})


def stalled_job(out):
    """The job's ID and its log."""
    wait_until((out.parent / "stalled").exists)
    log = next(out.glob("jobs/**/*_log.out"))
    return log.parent.name, log


@pytest.mark.parametrize("partition", ["requeuing", "cancelling"])
def test_a_preempted_job_resumes(tmp_path, slurm, partition):
    study, out = stalling(tmp_path, 2), tmp_path / "out"
    with started(study, out, *SLURM, f"hydra.launcher.partition={partition}") as process:
        _, log = stalled_job(out)
        stored = blocks(out)
        urgent = ["sbatch", "--partition=urgent", "--cpus-per-task=8", "--output=/dev/null", "--wrap=true"]
        subprocess.run(urgent, check=True)
        assert process.wait(150) == 0, process.stderr.read()
    assert "PREEMPTION" in log.with_suffix(".err").read_text()
    assert stored < blocks(out)
    assert summary(out) == unbroken(study, "workers=1")


def test_a_job_goes_on_after_sigterm_even_if_its_children_get_it_first(tmp_path, slurm):
    study, out = stalling(tmp_path, 1), tmp_path / "out"
    with started(study, out, *SLURM) as process:
        job, _ = stalled_job(out)
        (tmp_path / "signalled").touch()
        os.kill(int((tmp_path / "pid").read_text()), signal.SIGTERM)
        time.sleep(0.5)
        subprocess.run(["scancel", "--signal=TERM", job], check=True)
        assert process.wait(90) == 0, process.stderr.read()
    assert summary(out) == unbroken(study, "workers=1")


def test_a_cancelled_job_ends_the_command_without_accounting(tmp_path, slurm):
    study, out = stalling(tmp_path, 1), tmp_path / "out"
    with started(study, out, *SLURM) as process:
        job, _ = stalled_job(out)
        subprocess.run(["scancel", job], check=True)
        assert process.wait(90) != 0
        (line,) = process.stderr.read().splitlines()
    assert f"job {job} was cancelled" in line


def test_a_job_gets_its_cores_and_memory_and_writes_only_under_out(tmp_path, slurm, monkeypatch):
    (working := tmp_path / "working").mkdir()
    monkeypatch.chdir(working)
    options = ["mem_per_cpu=100M", "cpus_per_task=3", f"setup=['env >{tmp_path / 'environment'}']"]
    run(write(tmp_path), tmp_path / "out", "hydra/launcher=slurm", *(f"hydra.launcher.{each}" for each in options))
    assert {"SRUN_CPUS_PER_TASK=3", "SLURM_MEM_PER_CPU=100"} <= set((tmp_path / "environment").read_text().split())
    assert not any(working.iterdir())


def test_joblib_writes_only_under_out(tmp_path):
    (working := tmp_path / "working").mkdir()
    with started(write(tmp_path), '"../it\'s here"', "hydra/launcher=joblib", cwd=working) as process:
        assert process.wait(90) == 0, process.stderr.read()
    assert not any(working.iterdir())
    assert (tmp_path / "it's here/jobs/0/.hydra").is_dir()


@pytest.mark.parametrize("other", [{"mem_per_cpu": "1G"}, {"additional_parameters": {"mem": "1G"}}])
def test_two_requests_for_memory_are_refused(tmp_path, slurm, other):
    study = write(tmp_path, defaults=["base", {"override hydra/launcher": "slurm"}], hydra={"launcher": other})
    with pytest.raises(InputError, match=r"only one of mem\w* and mem_gb"):
        run(study, tmp_path / "out", "hydra.launcher.mem_gb=8")


@pytest.mark.parametrize(
    ("squeue", "done"),
    [
        ("echo 7_0 SUSPENDED", False),
        ("echo 7_0 OUT_OF_MEMORY", True),
        ("echo 7_1 RUNNING", True),
        ("echo slurm_load_jobs error: Invalid job id specified >&2; exit 1", True),
        ("echo slurm_load_jobs error: Socket timed out >&2; exit 1", False),
        ('[ -n "$SQUEUE_PARTITION" ] || echo 7_0 PENDING', False),
    ],
)
def test_a_job_is_over_only_if_the_queue_says_so(tmp_path, monkeypatch, squeue, done):
    (tmp_path / "squeue").write_text(f"#!/bin/sh\n{squeue}\n")
    (tmp_path / "squeue").chmod(0o755)
    monkeypatch.setenv("PATH", str(tmp_path))
    monkeypatch.setenv("SQUEUE_PARTITION", "another")
    assert QueueWatcher(60).is_done("7_0") == done
