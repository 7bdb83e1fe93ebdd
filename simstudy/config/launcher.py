"""Jobs through Hydra's launchers: joblib on one machine, submitit on Slurm."""

import os
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from copy import deepcopy
from functools import partial
from pathlib import Path

from hydra._internal.callbacks import Callbacks
from hydra.core.global_hydra import GlobalHydra
from hydra.core.override_parser.types import Quote, QuotedString
from hydra.core.plugins import Plugins
from hydra.core.utils import JobStatus
from hydra.types import HydraContext, RunMode
from omegaconf import DictConfig

from simstudy.config.grid import Grid
from simstudy.settings import InputError
from simstudy.study.runner import Job, Launcher, available_cores, exit_with

Guard = Callable[[], AbstractContextManager[None]]  # what a job runs within

_RESUBMISSIONS = 100  # of a job that times out; each goes on from the store


def launcher_for(grid: Grid, out: Path, workers: int | None) -> Launcher | None:
    """The launcher that the study or its overrides choose, or None for Hydra's basic one."""
    config = deepcopy(grid.composed())
    options = config.hydra.launcher
    if options._target_.endswith("BasicLauncher"):
        return None
    from simstudy.config import slurm  # submitit is slow to import

    config.hydra.mode = RunMode.MULTIRUN
    folder = str(out.absolute() / "jobs").replace("${", r"\${")
    config.hydra.sweep.dir = folder
    # Each job composes its configuration anew, from the overrides.
    config.hydra.overrides.hydra.append(f"hydra.sweep.dir={QuotedString(folder, Quote.single).with_quotes()}")
    if options.get("max_num_timeout") == 0:
        options.max_num_timeout = _RESUBMISSIONS
    guard: Guard = nullcontext
    if options._target_.endswith("SlurmLauncher"):
        slurm.adjust_options(config)
        guard = slurm.resuming_on_sigterm
    if "n_jobs" in options:  # joblib: the jobs are this process's workers
        options.n_jobs = workers or (options.n_jobs if options.n_jobs > 0 else available_cores())
        workers, guard = 1, partial(_tied_to, os.getpid())

    def launch(jobs: Sequence[Job]) -> None:
        with grid.file.initialised(), slurm.watching_queue():
            context = HydraContext(config_loader=GlobalHydra.instance().config_loader(), callbacks=Callbacks(config))
            task: Callable[[DictConfig], None] = partial(_run_job, jobs, workers, guard)
            launcher = Plugins.instance().instantiate_launcher(context, task, config)
            try:
                returns = launcher.launch([[f"+job={index}"] for index in range(len(jobs))], initial_job_idx=0)
                causes = [repr(job._return_value) for job in returns if job.status != JobStatus.COMPLETED]
            except RuntimeError as error:  # submitit's errors, such as a refused or a cancelled job
                causes = [" ".join(str(error).split())[:300]]
        if causes:
            raise InputError(f"a job failed: {causes[0]}. The logs are in {out / 'jobs'}; the same command resumes")

    return launch


def _run_job(jobs: Sequence[Job], workers: int | None, guard: Guard, config: DictConfig) -> None:
    with guard():
        jobs[config.job](workers)


@contextmanager
def _tied_to(parent: int) -> Iterator[None]:
    exit_with(parent)
    yield
