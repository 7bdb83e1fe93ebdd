"""What a study needs of Slurm beyond Hydra's submitit launcher."""

import os
import signal
import subprocess
import sys
import time
from collections.abc import Iterator
from contextlib import contextmanager

from omegaconf import DictConfig, OmegaConf, open_dict
from submitit.core.core import InfoWatcher
from submitit.slurm.slurm import SlurmJob

from simstudy.config.catalogue import CONF
from simstudy.settings import InputError

# In Slurm 22.05 to 23.02, srun does not inherit sbatch's --cpus-per-task.
_PASS_ON_CORES = '[ -z "$SLURM_CPUS_PER_TASK" ] || export SRUN_CPUS_PER_TASK=$SLURM_CPUS_PER_TASK'
_MEMORY_KEYS = ("mem", "mem_per_cpu", "mem_per_gpu")  # sbatch takes only one, and mem_gb is its --mem
_GONE = "no longer in the queue"
_ENDED = {"BOOT_FAIL", "COMPLETED", "DEADLINE", "FAILED", "NODE_FAIL", "OUT_OF_MEMORY", "PREEMPTED", "TIMEOUT", _GONE}
_SIGNAL_LAG = 5  # seconds by which a job's signal may follow that of its workers
_LONGEST_PAUSE = 60  # seconds between looks at the queue, in which an ended job stays for 300 by default


def adjust_options(config: DictConfig) -> None:
    """Complete the launcher's options, and settle which of them asks for memory."""
    options = config.hydra.launcher
    options.setup = [_PASS_ON_CORES, *(options.setup or ())]
    extra = {name.replace("-", "_"): value for name, value in options.additional_parameters.items()}
    if "no_requeue" not in extra:
        with open_dict(options):
            options.additional_parameters.requeue = True  # not every cluster's default
    asked = [key for key in _MEMORY_KEYS if options.get(key) is not None or key in extra]
    if asked and _is_profile_memory(config):
        options.mem_gb = None
    if options.mem_gb is not None:
        asked.append("mem_gb")
    if len(asked) > 1:
        raise InputError(f"hydra.launcher: Slurm takes only one of {' and '.join(asked)}")


def _is_profile_memory(config: DictConfig) -> bool:
    typed = any("hydra.launcher.mem_gb=" in override for override in config.hydra.overrides.hydra)
    profile = OmegaConf.load(CONF / "hydra/launcher/slurm.yaml")
    return not typed and config.hydra.launcher.mem_gb == profile.mem_gb


@contextmanager
def resuming_on_sigterm() -> Iterator[None]:
    """Make this job start again from the store when it gets SIGTERM.

    Slurm sends that to all of a job's processes, whether it is pre-empted or cancelled, and kills them later. The death
    of its workers is thus no failure to report: Slurm requeues the job or ends it.
    """
    signal.signal(signal.SIGTERM, lambda *_: os.execv(sys.executable, sys.orig_argv))
    try:
        yield
    except Exception:
        time.sleep(_SIGNAL_LAG)
        raise


@contextmanager
def watching_queue() -> Iterator[None]:
    """Hydra's launcher keeps its jobs to itself, so the watcher is set on their class."""
    usual = SlurmJob.watcher
    SlurmJob.watcher = QueueWatcher(_LONGEST_PAUSE)  # type: ignore[assignment]
    try:
        yield
    finally:
        SlurmJob.watcher = usual


class QueueWatcher(InfoWatcher):
    """Follows jobs with squeue, since submitit's sacct needs accounting. Requeues those that pre-emption ended."""

    def get_state(self, job_id: str, mode: str = "standard") -> str:
        return self.get_info(job_id, mode).get("State", "UNKNOWN")

    def is_done(self, job_id: str, mode: str = "standard") -> bool:
        state = self.get_state(job_id, mode)
        if state == "CANCELLED":  # or submitit would wait for its result
            raise RuntimeError(f"Slurm job {job_id} was cancelled")
        return state in _ENDED

    def update(self) -> None:
        self._last_status_check = time.time()
        arrays = sorted({job.partition("_")[0] for job in self._registered})
        jobs = f"--jobs={','.join(arrays)}"
        answer = _ask("squeue", "--noheader", "--all", "--array", "--states=all", "--format=%i %T", jobs)
        if answer.returncode and "Invalid job id" not in answer.stderr:
            return  # the controller is busy or down, and the jobs go on
        states = dict(line.split() for line in answer.stdout.splitlines() if len(line.split()) == 2)
        for job in self._registered:
            state = states.get(job, _GONE)
            if state == "PREEMPTED" and _ask("scontrol", "requeue", job).returncode == 0:
                state = "REQUEUED"
            self._info_dict[job] = {"State": state}


def _ask(*command: str) -> subprocess.CompletedProcess[str]:
    """Without the user's own defaults for squeue, which may hide jobs."""
    environment = {name: value for name, value in os.environ.items() if not name.startswith("SQUEUE_")}
    return subprocess.run(command, capture_output=True, text=True, env=environment)
