"""The process that runs one Python file of a user's, call after call, for as long as its parent lives."""

import faulthandler
import fcntl
import inspect
import os
import pickle
import signal
import sys
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from multiprocessing.connection import Connection
from pathlib import Path
from types import ModuleType
from typing import Any

import numpy as np
from threadpoolctl import threadpool_limits

from simstudy.plugins.faults import Raised
from simstudy.plugins.loading import Loader
from simstudy.plugins.messages import Call, LentCalls, Reply, encode, generators_among, plain, stream_of

TRACE_SIGNAL = signal.SIGVTALRM  # ends the process with a traceback, even from inside C code

_BATCH_SECONDS = 0.01
_HEAP_BYTES = 31 * 2**20  # once it has freed a block this large, glibc reuses smaller ones without faulting in pages


def serve(line: int, lifeline: int, notes: int, trace: int) -> None:
    """Load the file that the first message names, and answer requests. The arguments are file descriptors."""
    for descriptor in (line, lifeline, notes, trace):
        os.set_inheritable(descriptor, False)
    fcntl.fcntl(lifeline, fcntl.F_SETOWN, os.getpid())
    signal.signal(signal.SIGINT, signal.SIG_DFL)
    faulthandler.enable(trace)
    faulthandler.register(TRACE_SIGNAL, trace, chain=True)
    connection = Connection(line)
    LentCalls.lender, LentCalls.borrower = connection, os.getpid()
    try:
        file, sys.path[:] = pickle.loads(connection.recv_bytes())
        sys.argv[:] = [str(file)]
        loader = Loader(file, notes)
        try:
            with _ending_with_parent(lifeline):
                module = loader.load()
            imports = loader.follow_imports()
        except BaseException as error:
            connection.send_bytes(encode(_failure(error)))
            return
        connection.send_bytes(encode(Reply(imports)))
        _answer_requests(connection, module, lifeline)
    except (EOFError, ConnectionError):  # the parent has gone
        return


@contextmanager
def _ending_with_parent(lifeline: int) -> Iterator[None]:
    """If the parent's end of this pipe closes meanwhile, Linux ends the process with SIGIO, whatever it is doing."""
    fcntl.fcntl(lifeline, fcntl.F_SETFL, os.O_ASYNC)
    try:
        yield
    finally:
        fcntl.fcntl(lifeline, fcntl.F_SETFL, 0)


def _answer_requests(connection: Connection, module: ModuleType, lifeline: int) -> None:
    np.empty(_HEAP_BYTES, np.uint8)
    folder = Path.cwd()
    limited = None
    while True:
        try:
            request: Call = pickle.loads(connection.recv_bytes())
        except (AttributeError, ImportError) as error:
            connection.send_bytes(encode(Reply(refusal=f"an argument cannot be copied to the function: {error}")))
            continue
        if limited != (request.threads, len(sys.modules)):  # a new module may have brought a thread pool
            _limit_threads(request.threads)
            limited = request.threads, len(sys.modules)
        with _ending_with_parent(lifeline):
            reply = _batch(request, module, folder) if request.action == "batch" else _reply(request, module)
        streams = [stream_of(rng) for rng in generators_among(request.arguments)]
        try:
            message = encode(reply._replace(streams=streams))
        except (pickle.PicklingError, AttributeError, TypeError) as error:
            message = encode(Reply(refusal=f"its answer cannot be used: {error}", streams=streams))
        connection.send_bytes(message)
        del request, reply, message  # they may be large
        os.chdir(folder)


def _limit_threads(threads: int) -> None:
    threadpool_limits(threads)
    for name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"):  # for libraries yet to be loaded
        os.environ[name] = str(threads)


def _batch(request: Call, module: ModuleType, folder: Path) -> Reply:
    """The pickled answers for the first seeds: as many as take a moment, up to the first that fails."""
    function = getattr(module, request.name)
    options = encode(request.options)  # each call gets its own copy
    answers = []
    end = time.monotonic() + _BATCH_SECONDS
    with suppress(BaseException):
        for entropy, spawn_key in request.arguments:
            rng = np.random.default_rng(np.random.SeedSequence(entropy, spawn_key=spawn_key))
            answers.append(encode(plain(function(rng, **pickle.loads(options)))))
            os.chdir(folder)
            if time.monotonic() > end:
                break
    return Reply(answers)


def _reply(request: Call, module: ModuleType) -> Reply:
    try:
        function = getattr(module, request.name)
        if request.action == "signature":
            return Reply(_bare_signature(function))
        answer = function(*request.arguments, **request.options)
        if request.action == "cohort":
            answer = answer[0].cohort()
    except BaseException as error:
        return _failure(error)
    try:
        return Reply(plain(answer))
    except (MemoryError, OSError) as error:
        return _failure(error)
    except Exception as error:
        return Reply(refusal=f"its answer cannot be used: {error}")


def _failure(error: BaseException) -> Reply:
    raised = Raised.of(error)
    if isinstance(error, SystemExit):
        return Reply(raised=raised, refusal=f"called sys.exit({error.code!r})")
    if not isinstance(error, Exception | KeyboardInterrupt):  # as itself, it would end the run
        return Reply(raised=raised, refusal=f"{raised.name}: {raised.message}")
    return Reply(raised=raised)


def _bare_signature(function: Callable[..., Any]) -> inspect.Signature:
    """Without annotations, and with None for each default, since they may be objects of the user's."""
    parameters = []
    for parameter in inspect.signature(function).parameters.values():
        default = parameter.empty if parameter.default is parameter.empty else None
        parameters.append(inspect.Parameter(parameter.name, parameter.kind, default=default))
    return inspect.Signature(parameters)
