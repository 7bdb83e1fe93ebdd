"""What passes between simstudy and the process that runs a user's Python file. All of it is copied on the way."""

import os
import pickle
import threading
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from itertools import accumulate, pairwise
from multiprocessing.connection import Connection
from typing import Any, ClassVar, Literal, NamedTuple

import numpy as np

from simstudy import data
from simstudy.data import Array, Genotypes, Sample
from simstudy.plugins.faults import Raised

# "batch" calls a generator once for each of some seeds. "cohort" calls it, and then its sample's `cohort`.
Action = Literal["signature", "call", "batch", "cohort"]
Seed = tuple[int, tuple[int, ...]]  # the entropy and the spawn key of a SeedSequence
Stream = tuple[Mapping[str, Any], int]  # a random generator's state, and how many others it has spawned

_PROTOCOL = 4  # with 5, the copy of a read-only array is read-only


class Call(NamedTuple):
    action: Action
    name: str
    arguments: Sequence[Any]
    options: Mapping[str, Any]
    threads: int


class Reply(NamedTuple):
    answer: Any = None
    raised: Raised | None = None
    refusal: str = ""  # why there is no answer, if no exception says so
    streams: Sequence[Stream] = ()


class Read(NamedTuple):
    """Asks, in the middle of a call, for some SNPs of its sample."""

    loan: int
    columns: Any


@dataclass(frozen=True)
class LentCalls:
    """Genotype calls that stay with simstudy, and are fetched as they are read."""

    loan: int
    shape: tuple[int, int]

    lender: ClassVar[Connection]
    borrower: ClassVar[int]  # the process at this end of the connection
    _turn: ClassVar[threading.Lock] = threading.Lock()

    def __getitem__(self, index: Any, /) -> Array:
        if os.getpid() != self.borrower:
            raise RuntimeError(
                "a large genome cannot be read from a further process; pass it `genotypes.read(columns)`"
            )
        rows, columns = index
        with self._turn:
            self.lender.send_bytes(encode(Read(self.loan, columns)))
            reply = pickle.loads(self.lender.recv_bytes())
        if reply.raised:
            raise reply.raised.exception()
        return reply.answer[rows]


class PackedMembers:
    """Arrives as the list of each gene's SNPs. Pickling them one by one would take longer than many a method."""

    def __init__(self, members: Sequence[Array]) -> None:
        self._members = members

    def __reduce__(self) -> tuple[Any, ...]:
        return _unpacked, (np.concatenate(self._members), [0, *accumulate(map(len, self._members))])


def _unpacked(flat: Array, edges: list[int]) -> list[Array]:
    return [flat[start:stop] for start, stop in pairwise(edges)]


def encode(message: object) -> bytes:
    return pickle.dumps(message, _PROTOCOL)


def generators_among(arguments: Sequence[Any]) -> list[np.random.Generator]:
    return [argument for argument in arguments if isinstance(argument, np.random.Generator)]


def seed_of(sequence: Any) -> Seed:
    return sequence.entropy, sequence.spawn_key


def stream_of(rng: np.random.Generator) -> Stream:
    return rng.bit_generator.state, getattr(rng.bit_generator.seed_seq, "n_children_spawned", 0)


def catch_up(rng: np.random.Generator, stream: Stream) -> None:
    """Leave `rng` as its copy was left, so that the next call gets new numbers."""
    rng.bit_generator.state, spawned = stream
    if spawned:
        rng.spawn(spawned - stream_of(rng)[1])


def rewound(rng: np.random.Generator, stream: Stream) -> np.random.Generator:
    """A copy of `rng` as it was when it had this stream."""
    state, spawned = stream
    entropy, spawn_key = seed_of(rng.bit_generator.seed_seq)
    bits = type(rng.bit_generator)(np.random.SeedSequence(entropy, spawn_key=spawn_key, n_children_spawned=spawned))
    bits.state = state
    return np.random.Generator(bits)


def has_cohort() -> Sample:
    """Stands for the `cohort` of a returned sample, since a function cannot leave its process."""
    raise LookupError("the cohort stayed in the generator's process")


def plain(value: Any) -> Any:
    """An answer without the user's own classes, which only their process has."""
    if value is None or type(value) in (np.ndarray, int, float, bool, str) or isinstance(value, np.generic):
        return value
    if isinstance(value, Mapping):
        return {plain(key): plain(item) for key, item in value.items()}
    if isinstance(value, str):
        return str.__str__(value)
    if isinstance(value, tuple):
        return tuple(map(plain, value))
    if isinstance(value, Sequence | set | frozenset):
        return list(map(plain, value))
    if type(value).__module__.startswith("pandas"):
        return value
    for kind in type(value).__mro__:
        if kind.__module__ == data.__name__ and is_dataclass(kind):
            return _plain_record(kind, value)
    if hasattr(value, "__array__"):
        return np.asarray(value)
    if hasattr(value, "__float__"):
        return float(value)
    raise TypeError(f"a {type(value).__name__} is no number, array, list or dictionary")


def _plain_record(kind: Any, record: Any) -> Any:
    if kind is Genotypes:
        return Genotypes(np.asarray(record.read()), plain(record.snps))
    values = {field.name: getattr(record, field.name) for field in fields(kind)}
    if kind is Sample and values.pop("cohort"):
        return Sample(**plain(values), cohort=has_cohort)
    return kind(**plain(values))
