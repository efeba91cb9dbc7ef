"""Interplay's fits: computed as Dask jobs, and kept in a store for any later budget.

Each plan adds, for each game, one segment with the next draws of its series. A draw's fields are its
subsets' values, then for each player the first of those subsets that holds it.
"""

from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass
from functools import partial
from itertools import groupby
from typing import Any

import numpy as np

from varimp.core.arrays import Flags, Floats, Keys
from varimp.core.errors import InputError, RunError
from varimp.core.text import counted
from varimp.games.game import Game, Series, fit_streams, play
from varimp.runtime.cluster import Connection
from varimp.runtime.job import Job
from varimp.runtime.loop import run_jobs
from varimp.runtime.store import DamagedChunk, Store
from varimp.study.plan import Block, Chunk, Field, Segment, plan_path

JOBS_WANTED = 48

_JOB_SECONDS = 0.25, 10.0
_MOST_DRAWS_IN_A_JOB = 5000


@dataclass(frozen=True)
class Request:
    """The first draws of some series of one width, played in one game."""

    name: str
    game: Game
    counts: Mapping[Series, int]


@dataclass(frozen=True)
class _Part:
    """A segment, and which draws its rows are."""

    request: Request
    segment: Segment
    spans: Sequence[tuple[Series, range]]

    def draws(self) -> list[tuple[Series, int]]:
        return [(series, draw) for series, span in self.spans for draw in span]

    def needed(self) -> list[Chunk]:
        size, counts = self.segment.chunk[1], self.request.counts
        rows = (row for row, (series, draw) in enumerate(self.draws()) if draw < counts[series])
        return [(0, column) for column, _ in groupby(row // size for row in rows)]

    def jobs(self, store: Store, chunks: Sequence[Chunk]) -> Iterator[Job]:
        subsets = np.concatenate([series.subsets(span.stop)[span.start :] for series, span in self.spans])
        streams = np.concatenate([fit_streams(series, span) for series, span in self.spans])
        for chunk in chunks:
            rows = self.segment.region(chunk)[1]
            work = partial(_fit, self.request.game, subsets[rows], streams[rows])
            yield Job(store.location, self.segment.path, chunk, work, self.segment.job_seconds(chunk))


def _fit(game: Game, subsets: Flags, streams: Keys) -> Block:
    return Block(np.hstack([play(game, subsets, streams), subsets.argmax(axis=1)])[None], [])


@dataclass(frozen=True)
class StoredFits:
    store: Store
    identity: Mapping[str, Any]  # all that the values depend on, as plain values
    names: Sequence[str]  # of the players
    connect: Callable[[], Connection]  # called only where there is work
    progress: Callable[[float], AbstractContextManager[Callable[[float], None]]]

    def values(self, requests: Sequence[Request]) -> list[list[Floats]]:
        """By request and series: (draw, subset). What the store lacks is computed first."""
        parts = self._join(requests)
        blocks = [self._read(part) for part in parts]
        pending = [
            [chunk for chunk in part.needed() if chunk not in own]
            for part, own in zip(parts, blocks, strict=True)
        ]
        if any(pending):
            blocks = self._compute(
                [(part, chunks) for part, chunks in zip(parts, pending, strict=True) if chunks], parts
            )
        found = {
            each.name: {series: np.empty((count, series.width)) for series, count in each.counts.items()}
            for each in requests
        }
        for part, own in zip(parts, blocks, strict=True):
            for row, (series, draw) in enumerate(part.draws()):
                if draw < part.request.counts[series]:
                    column, place = divmod(row, part.segment.chunk[1])
                    found[part.request.name][series][draw] = own[0, column][0, place, : series.width]
        return [list(by_series.values()) for by_series in found.values()]

    def _compute(
        self, pending: list[tuple[_Part, list[Chunk]]], parts: list[_Part]
    ) -> list[dict[Chunk, Floats]]:
        jobs = (job for part, chunks in pending for job in part.jobs(self.store, chunks))
        seconds = sum(part.segment.job_seconds(chunk) for part, chunks in pending for chunk in chunks)
        connection = self.connect()
        with self.progress(seconds) as advance:
            problems = run_jobs(connection, jobs, advance)
        blocks = [self._read(part) for part in parts]
        if left := sum(len(part.needed()) - len(own) for part, own in zip(parts, blocks, strict=True)):
            causes = "; ".join(problems[:3]) or "the workers wrote to a store that this process does not see"
            raise RunError(
                f"{counted(left, 'job')} could not be done: {causes}. With a --store that all workers see, "
                "running again continues."
            )
        return blocks

    def _read(self, part: _Part) -> dict[Chunk, Floats]:
        """The needed chunks that are stored. A damaged one counts as absent, and so is written anew."""
        blocks = {}
        for chunk in self.store.stored(part.segment).intersection(part.needed()):
            with suppress(DamagedChunk):
                blocks[chunk] = self.store.read(part.segment, chunk)
        return blocks

    def _join(self, requests: Sequence[Request]) -> list[_Part]:
        """Create or extend the store. Whoever loses the race for a plan's number starts from the winner's."""
        while added := _additions(requests, plans := self._plans()):
            self.store.publish(plan_path(len(plans) + 1), {"identity": self.identity, "segments": added})
        by_name = {request.name: request for request in requests}
        return [
            self._prepared(by_name[entry["game"]], f"{plan_path(number)}/{entry['game']}", entry)
            for number, plan in enumerate(plans, 1)
            for entry in plan["segments"]
            if entry["game"] in by_name
        ]

    def _plans(self) -> list[dict[str, Any]]:
        plans = self.store.plan_documents()
        held = plans[0]["identity"] if plans else self.identity
        for key in {**self.identity, **held}:
            if (stored := held.get(key)) != (asked := self.identity.get(key)):
                difference = (
                    "other data: other rows, columns or data options"
                    if key == "data"
                    else f"{key} = {stored}, not {asked}"
                )
                raise InputError(
                    f"{self.store.name}: its fits were made with {difference}. Name another store, "
                    "or go back to what it was made with."
                )
        return plans

    def _prepared(self, request: Request, path: str, entry: Mapping[str, Any]) -> _Part:
        by_name = {series.name: series for series in request.counts}
        spans = [(by_name[name], range(*ends)) for name, ends in entry["draws"].items()]
        width, draws = spans[0][0].width, sum(len(span) for _, span in spans)
        fields = [Field(None, "value", width), Field(None, "first_held_by", len(self.names))]
        segment = Segment(path, [0], [], 0, draws, [1, entry["chunk"]], fields, width * request.game.seconds)
        labels = [
            *(f"value.{place}" for place in range(width)),
            *(f"first_held_by.{name}" for name in self.names),
        ]
        self.store.prepare(segment, labels)
        return _Part(request, segment, spans)


def _additions(requests: Sequence[Request], plans: Sequence[Mapping[str, Any]]) -> list[dict[str, Any]]:
    """The segments that a new plan needs, with jobs that last seconds."""
    planned = {
        (entry["game"], name): stop
        for plan in plans
        for entry in plan["segments"]
        for name, (_, stop) in entry["draws"].items()
    }
    added = []
    for request in requests:
        starts = {series: planned.get((request.name, series.name), 0) for series in request.counts}
        draws = {
            each.name: [starts[each], stop] for each, stop in request.counts.items() if starts[each] < stop
        }
        if draws:
            count = sum(stop - start for start, stop in draws.values())
            each_seconds = next(iter(starts)).width * request.game.seconds
            job_seconds = np.clip(len(requests) * count * each_seconds / JOBS_WANTED, *_JOB_SECONDS)
            chunk = min(max(int(job_seconds / each_seconds), 1), count, _MOST_DRAWS_IN_A_JOB)
            added.append({"game": request.name, "draws": draws, "chunk": chunk})
    return added
