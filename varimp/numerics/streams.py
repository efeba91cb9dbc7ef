"""Random streams: one for each replication of each stage, whatever job it falls in."""

from numbers import Integral

import numpy as np

from varimp.base.arrays import Floats, Integers, Keys
from varimp.base.errors import InputError
from varimp.numerics import random_kernel


def check_seed(seed: object) -> None:
    if not isinstance(seed, Integral) or seed < 0:
        raise InputError(f"seed is {seed!r}. Give a whole number from 0.")


def open_streams(keys: Keys, numbers: Integers) -> Keys:
    """One stream for each pair of a stage's key and a replication's number, as rows of [key, counter]."""
    streams = np.empty((len(numbers), 2), np.uint64)
    random_kernel.open_streams(keys, numbers, streams)
    return streams


def stage_streams(key: str, replications: range) -> Keys:
    """The streams of one stage, from the digest of the seed and that stage's settings."""
    numbers = np.arange(replications.start, replications.stop, dtype=np.int64)
    return open_streams(np.full(len(numbers), int(key, 16), np.uint64), numbers)


def substreams(streams: Keys, number: int) -> Keys:
    """Independent streams that do not depend on how far their parents have been read."""
    # Negative counters are never reached by reading a stream.
    return open_streams(streams[:, 0].copy(), np.full(len(streams), -2 - number, np.int64))


def uniforms(streams: Keys, *shape: int) -> Floats:
    """The next uniform numbers of every stream, as (stream, *shape)."""
    values = np.empty((len(streams), *shape))
    random_kernel.fill_uniform(streams, values.reshape(len(streams), int(np.prod(shape))))
    return values


def normals(streams: Keys, *shape: int) -> Floats:
    """The next standard normal numbers of every stream, as (stream, *shape)."""
    values = np.empty((len(streams), *shape))
    random_kernel.fill_normal(streams, values.reshape(len(streams), int(np.prod(shape))))
    return values
