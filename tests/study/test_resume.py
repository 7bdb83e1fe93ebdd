import os
import resource
import signal
import time

import numpy as np
import psutil
import pytest

from tests.study.cheap_study import blocks, run, started, summary, unbroken, wait_until, write


@pytest.fixture
def study(tmp_path):
    return write(tmp_path, replicates=200)


@pytest.fixture
def out(tmp_path):
    return tmp_path / "out"


def workers_of(process):
    return [child for child in psutil.Process(process.pid).children() if "LokyProcess" in " ".join(child.cmdline())]


def has_ended(process):
    try:
        return process.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def test_twenty_kills_change_no_byte(study, out):
    for delay in np.random.default_rng(1).uniform(0, 0.06, 20):
        with started(study, out, pause=0.004) as process:
            count = len(blocks(out))
            wait_until(lambda count=count: len(blocks(out)) > count)
            time.sleep(delay)
            process.kill()
            assert process.wait() == -signal.SIGKILL
    assert run(study, out).computed < 400
    assert summary(out) == unbroken(study)


@pytest.mark.parametrize("blow", ["ctrl-c", "worker", "parent"])
def test_a_parallel_run_resumes_and_leaves_no_worker(study, out, blow):
    with started(study, out, "workers=2", pause=0.03) as process:
        wait_until(lambda: len(blocks(out)) > 2)  # so both methods of one task are stored
        workers = workers_of(process)
        assert len(workers) == 2
        if blow == "ctrl-c":
            os.killpg(process.pid, signal.SIGINT)
        else:
            (workers[0] if blow == "worker" else process).kill()
        assert process.wait(60) == {"ctrl-c": 130, "worker": 1, "parent": -signal.SIGKILL}[blow]
        wait_until(lambda: all(map(has_ended, workers)), 20)
        assert blow == "parent" or "the same command resumes" in process.stderr.read()
    assert 0 < run(study, out).computed < 400
    assert summary(out) == unbroken(study)


def test_a_write_that_finds_no_room_stops_the_run_and_leaves_no_part(study, out):
    expected = unbroken(study)
    limit = min(path.stat().st_size for path in blocks(study.parent / "unbroken")) - 500
    with started(study, out, preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))) as process:
        assert "File too large" in process.communicate()[1]
        assert process.returncode == 1
    assert not list(out.rglob("*.partial"))
    run(study, out)
    assert summary(out) == expected


def test_two_runs_at_once_do_no_harm(study, out):
    with started(study, out, pause=0.003) as first, started(study, out, "replicates=130", pause=0.004) as second:
        assert (first.wait(90), second.wait(90)) == (0, 0)
    assert run(study, out).computed == 0
    assert summary(out) == unbroken(study)


def test_editing_code_under_a_run_stops_it_before_it_stores_anything_stale(study, out):
    code = study.with_name("own.py")
    original = code.read_text()
    with started(study, out, pause=0.02) as process:
        wait_until(lambda: blocks(out))
        code.with_suffix(".new").write_text(original.replace("* scale", "* scale / 2"))
        code.with_suffix(".new").replace(code)
        assert "changed since this run started" in process.communicate()[1]
    code.write_text(original)
    run(study, out)
    assert summary(out) == unbroken(study)
