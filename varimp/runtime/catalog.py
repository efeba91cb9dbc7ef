"""What a store holds at one moment, and where each method's results for each condition lie."""

from collections import defaultdict
from collections.abc import Container, Iterator
from dataclasses import dataclass
from functools import cached_property
from typing import NamedTuple

import numpy as np

from varimp.core.arrays import Integers
from varimp.core.errors import InputError
from varimp.runtime.store import DamagedChunk, Store
from varimp.study.design import FAILED, Cell
from varimp.study.plan import Chunk, Plan, Segment


class Piece(NamedTuple):
    """Where a run of one cell's replications lies."""

    segment: Segment
    place: int
    slot: int


class FailedReplications(NamedTuple):
    method: int
    condition: int
    reason: str
    replications: list[int]


@dataclass(frozen=True)
class Tally:
    """Counts of replications, as (method, condition)."""

    done: Integers
    failed: Integers
    pending: Integers


class Catalog:
    def __init__(self, store: Store, plans: list[Plan] | None = None) -> None:
        self.store = store
        self.plans = plans or store.plans()
        if not self.plans:
            raise InputError(f"{store.name}: there are no results here. `varimp run` makes a store.")
        self.design = self.plans[-1].design
        self.segments = [segment for plan in self.plans for segment in plan.segments]
        self.stored = {segment.path: store.stored(segment) for segment in self.segments}

    def versions(self) -> list[str]:
        """Each set of package versions that has run on the store."""
        sets = (", ".join(map(" ".join, plan.design.versions.items())) for plan in self.plans)
        return list(dict.fromkeys(sets))

    @cached_property
    def pieces(self) -> list[list[list[Piece]]]:
        """By method and condition of the latest design."""
        found: dict[Cell, list[Piece]] = defaultdict(list)
        for plan in self.plans:
            for segment in plan.segments:
                for cell, place, slot in plan.cells(segment):
                    found[cell].append(Piece(segment, place, slot))
        methods = range(len(self.design.methods))
        return [[found[keys.cell(method)] for keys in self.design.conditions] for method in methods]

    def _each_piece(self) -> Iterator[tuple[int, int, Piece]]:
        for method, conditions in enumerate(self.pieces):
            for condition, pieces in enumerate(conditions):
                yield from ((method, condition, piece) for piece in pieces)

    @cached_property
    def _owners(self) -> dict[tuple[str, int, int], list[tuple[int, int]]]:
        """The methods and conditions that a segment's place and slot stand for."""
        owners = defaultdict(list)
        for method, condition, piece in self._each_piece():
            owners[piece.segment.path, piece.place, piece.slot].append((method, condition))
        return owners

    def failures(self) -> Iterator[FailedReplications]:
        for segment in self.segments:
            for chunk in sorted(self.store.stored(segment, "failures") & self.stored[segment.path]):
                for place, slot, reason, replications in self.store.failures(segment, chunk):
                    for owner in self._owners[segment.path, segment.region(chunk)[0][place], slot]:
                        yield FailedReplications(*owner, reason, replications)

    def tally(self) -> Tally:
        """Counts from the names of chunks and the lists of failures, without reading any result."""
        rows: dict[tuple[str, int], int] = defaultdict(int)
        for segment in self.segments:
            for chunk in self.stored[segment.path]:
                rows[segment.path, chunk[0]] += len(segment.region(chunk)[1])
        finished = np.zeros((len(self.design.methods), len(self.design.conditions)), np.int64)
        failed = np.zeros_like(finished)
        for method, condition, (segment, place, _) in self._each_piece():
            finished[method, condition] += rows[segment.path, place // segment.chunk[0]]
        for failure in self.failures():
            failed[failure.method, failure.condition] += len(failure.replications)
        return Tally(finished - failed, failed, self.design.replications - finished)

    def _is_sound(self, segment: Segment, chunk: Chunk, has_failures: bool) -> bool:
        try:
            values = self.store.read(segment, chunk)
            failures = self.store.failures(segment, chunk) if has_failures else []
        except DamagedChunk:
            return False
        return int((values[..., segment.status_columns] == FAILED).sum()) == sum(
            len(each.replications) for each in failures
        )

    def verify(self, only: Container[tuple[str, Chunk]] | None = None) -> int:
        """Read every chunk, or only some. Make the jobs of damaged ones pending again, and count those."""
        damaged = 0
        for segment in self.segments:
            with_failures = self.store.stored(segment, "failures")
            for chunk in sorted(self.stored[segment.path]):
                wanted = only is None or (segment.path, chunk) in only
                if wanted and not self._is_sound(segment, chunk, chunk in with_failures):
                    self.store.set_aside(segment, chunk)
                    self.stored[segment.path].remove(chunk)
                    damaged += 1
        return damaged
