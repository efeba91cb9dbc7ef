"""The Zarr store: numbered plans, their segments' arrays, and one checksummed chunk for each job.

Nothing is locked, resized or rewritten. Metadata appears by exclusive create, and a chunk by rename.
"""

import json
import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import google_crc32c
import numpy as np
import zarr
from zarr.codecs import Crc32cCodec
from zarr.storage import MemoryStore

from varimp.core.arrays import Floats
from varimp.core.errors import InputError, RunError
from varimp.runtime.places import place_of
from varimp.study.design import DONE
from varimp.study.plan import Block, Chunk, Failure, Plan, Segment, plan_path, without

FORMAT_VERSION = 1

_METADATA = "zarr.json"
_CHUNK_KEY = re.compile(r"c\.(\d+)\.(\d+)(\.0)?")
_ABOUT = "Results from varimp. The group plan-N with the highest N describes them all."


class DamagedChunk(RunError):
    pass


def _group(attributes: dict[str, Any]) -> bytes:
    return json.dumps({"zarr_format": 3, "node_type": "group", "attributes": attributes}).encode()


def _values_key(segment: Segment, chunk: Chunk) -> str:
    return f"{segment.path}/values/c.{chunk[0]}.{chunk[1]}.0"


class Store:
    def __init__(self, location: str | os.PathLike[str], holds: str = "study") -> None:
        self.name, self.holds = os.fspath(location), holds
        self.place = place_of(self.name)
        self.location = self.place.location
        self._arrays: dict[str, zarr.Array[Any]] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        # Open arrays and file systems can pickle their secret keys.
        return Store, (self.location, self.holds)

    def _attributes(self, key: str) -> dict[str, Any] | None:
        content = self.place.view(key)
        try:
            return None if content is None else dict(json.loads(content.tobytes()).get("attributes", {}))
        except (ValueError, AttributeError):
            raise InputError(f"{self.name}: {key} is damaged. Restore it, or use another store.") from None

    def exists(self) -> bool:
        """Whether a store is here. Anything but a store, an empty folder or nothing is refused."""
        # The root's metadata is written first, so list before reading it: another run may be starting.
        if not self.place.names():
            return False
        root = self._attributes(_METADATA) or {}
        version = root.get("varimp_format")
        if version is None:
            raise InputError(
                f"{self.name}: this folder holds something other than results, and is left untouched. "
                "Name a store, or a new or empty folder."
            )
        if version != FORMAT_VERSION:
            raise InputError(
                f"{self.name}: the store has format {version}, from a later varimp. Upgrade varimp."
            )
        if (held := root.get("holds")) != self.holds:
            raise InputError(f"{self.name}: this is a store for {held}, not for {self.holds}. Name another.")
        return True

    def document(self, path: str) -> dict[str, Any] | None:
        """What was published at a path: the attributes of a Zarr group."""
        return self._attributes(f"{path}/{_METADATA}")

    def publish(self, path: str, document: dict[str, Any]) -> None:
        """Publish a document for good, unless another run has published one there. Read back which it is."""
        self.place.create(
            _METADATA, _group({"varimp_format": FORMAT_VERSION, "holds": self.holds, "about": _ABOUT})
        )
        self.place.create(f"{path}/{_METADATA}", _group(document))

    def plan_documents(self) -> list[dict[str, Any]]:
        found: list[dict[str, Any]] = []
        if self.exists():
            while (document := self.document(plan_path(len(found) + 1))) is not None:
                found.append(document)
        return found

    def plans(self) -> list[Plan]:
        plans = [Plan.from_json(document) for document in self.plan_documents()]
        return without(plans, {path for plan in plans for path in plan.retired})

    def only_failed(self, segments: list[Segment]) -> bool:
        """Whether these segments hold failures and not one result."""
        blocks = (
            (segment, self.read(segment, chunk)) for segment in segments for chunk in self.stored(segment)
        )
        return any(map(self.stored, segments)) and not any(
            (values[..., segment.status_columns] == DONE).any() for segment, values in blocks
        )

    def prepare(self, segment: Segment, field_names: list[str]) -> None:
        """Make a segment's arrays. They follow from its plan, so any run may finish what another began."""
        if self.document(segment.path) is not None:
            return
        objects: dict[str, Any] = {}
        group = zarr.create_group(MemoryStore(objects), attributes={"first_replication": segment.first})
        common: dict[str, Any] = {
            "compressors": [Crc32cCodec()],
            "chunk_key_encoding": {"name": "default", "separator": "."},
            "config": {"write_empty_chunks": True},
        }
        group.create_array(
            "values",
            shape=segment.shape,
            chunks=(*segment.chunk, segment.shape[2]),
            dtype="float64",
            fill_value=np.nan,
            dimension_names=("condition", "replication", "field"),
            **common,
        )
        job_dimensions = ("job_row", "job_column")
        group.create_array(
            "failures", shape=segment.grid, chunks=(1, 1), dtype=str, dimension_names=job_dimensions, **common
        )
        for name, labels, dtype in (
            ("condition", segment.conditions, int),
            ("field", field_names, str),
        ):
            shape = (len(labels),)
            array = group.create_array(
                name, shape=shape, chunks=shape, dtype=dtype, dimension_names=[name], **common
            )
            array[:] = np.array(labels)
        for key in sorted(objects, key=lambda key: key == _METADATA):
            self.place.create(f"{segment.path}/{key}", objects[key].to_bytes())

    def _array(self, path: str) -> "zarr.Array[Any]":
        if path not in self._arrays:
            with self.place.reaching():
                self._arrays[path] = zarr.open_array(
                    self.place.objects(), path=path, mode="r+", zarr_format=3
                )
        return self._arrays[path]

    def stored(self, segment: Segment, array: str = "values") -> set[Chunk]:
        """The jobs that have a chunk in one of a segment's arrays."""
        keys = self.place.keys(f"{segment.path}/{array}")
        return {(int(match[1]), int(match[2])) for key in keys if (match := _CHUNK_KEY.fullmatch(key))}

    def write(self, path: str, chunk: Chunk, block: Block) -> None:
        """Store one job's block. The values go last, since they mark the job as done."""
        with self.place.reaching():
            self._array(f"{path}/failures")[chunk] = json.dumps(block.failures) if block.failures else ""
            self._array(f"{path}/values").blocks[chunk] = block.values

    @contextmanager
    def _reading(self, segment: Segment, chunk: Chunk) -> Iterator[None]:
        try:
            with self.place.reaching():
                yield
        except ValueError:
            raise DamagedChunk(
                f"{self.name}: the chunk {chunk} of {segment.path} is damaged. Run the study to mend it."
            ) from None

    def read(self, segment: Segment, chunk: Chunk) -> Floats:
        """A view of a chunk's bytes, which Zarr's indexing would copy into a filled array."""
        with self._reading(segment, chunk):
            content = self.place.view(_values_key(segment, chunk))
            if content is None:
                raise ValueError("the chunk has gone since it was listed")
            if google_crc32c.value(content[:-4]) != int.from_bytes(content[-4:], "little"):
                raise ValueError("the checksum differs")
            values = content[:-4].view("<f8").reshape(*segment.chunk, segment.shape[2])
        conditions, replications = segment.region(chunk)
        return values[: len(conditions), : len(replications)]

    def failures(self, segment: Segment, chunk: Chunk) -> list[Failure]:
        with self._reading(segment, chunk):
            text = str(self._array(f"{segment.path}/failures")[chunk])
            return [Failure(*each) for each in json.loads(text or "[]")]

    def set_aside(self, segment: Segment, chunk: Chunk) -> None:
        """Make a job pending again. Its bytes stay under a name that no reader looks for."""
        key = _values_key(segment, chunk)
        self.place.rename(key, f"{key}.damaged")
