"""One job's work: the block of results for some conditions and replications."""

from collections import defaultdict
from dataclasses import dataclass, field

import numpy as np

from varimp.base.arrays import Floats
from varimp.base.errors import RunError, reason_of
from varimp.jit.memory import blocks_for
from varimp.jit.vectors import LANES
from varimp.study.plan.plan import Block, Failure
from varimp.study.spec.condition import Condition
from varimp.study.spec.design import DONE, FAILED
from varimp.study.work.replications import draw, score

_BATCH_VALUES = 250_000  # keeps a batch's matrices in the processor's cache
_MOST_BATCH_VALUES = 4_000_000

Columns = dict[tuple[int | None, str], slice]


def _batch_size(columns: int) -> int:
    """Enough replications to fill the kernels' lanes, unless their matrices are huge."""
    filling = LANES * blocks_for(_BATCH_VALUES / columns**2)
    return max(1, min(filling, _MOST_BATCH_VALUES // columns**2))


@dataclass
class _Filler:
    """Fills one condition's rows of a block."""

    condition: Condition
    replications: range
    columns: Columns
    values: Floats
    failed: dict[tuple[int, str], list[int]] = field(default_factory=lambda: defaultdict(list))

    def fill(self, batch: range, slots: list[int]) -> None:
        try:
            drawn = draw(self.condition, batch)
        except Exception as error:
            self._isolate(batch, slots, error)
            return
        self._put(batch, None, drawn.variables(), list(drawn.failures))
        for slot in slots:
            try:
                variables, failures = score(self.condition.methods[slot], drawn)
            except Exception as error:
                self._isolate(batch, [slot], error)
                continue
            self._put(batch, slot, variables | {"status": np.array([DONE])}, list(failures))
            for place, reason in failures.items():
                self._fail(batch[place], slot, reason)

    def _isolate(self, batch: range, slots: list[int], error: Exception) -> None:
        """Find the replications that raise. Their streams stay the same, so nothing is redrawn."""
        if isinstance(error, MemoryError | RunError):
            raise error  # the machine's fault, so the job stays pending
        if len(batch) > 1:
            self.fill(batch[: len(batch) // 2], slots)
            self.fill(batch[len(batch) // 2 :], slots)
            return
        for slot in slots:
            self._fail(batch[0], slot, reason_of(error))

    def _put(self, batch: range, slot: int | None, variables: dict[str, Floats], failed: list[int]) -> None:
        rows = self.values[batch.start - self.replications.start :][: len(batch)]
        for variable, values in variables.items():
            if (slot, variable) not in self.columns:  # an earlier release planned this segment without it
                continue
            target = rows[:, self.columns[slot, variable]]
            target[:] = values.reshape(len(values), -1)
            if failed:
                target[failed] = np.nan

    def _fail(self, replication: int, slot: int, reason: str) -> None:
        self.values[replication - self.replications.start, self.columns[slot, "status"]] = FAILED
        self.failed[slot, reason].append(replication)


@dataclass(frozen=True)
class StudyWork:
    conditions: list[Condition]  # each with just the methods of its segment
    replications: range
    columns: Columns

    def __call__(self) -> Block:
        width = max(columns.stop for columns in self.columns.values())
        values = np.full((len(self.conditions), len(self.replications), width), np.nan)
        failures = []
        for place, condition in enumerate(self.conditions):
            condition.check_loads()
            filler = _Filler(condition, self.replications, self.columns, values[place])
            size = _batch_size(condition.columns)
            for start in range(0, len(self.replications), size):
                filler.fill(self.replications[start : start + size], list(range(len(condition.methods))))
            failures += [
                Failure(place, slot, reason, found) for (slot, reason), found in filler.failed.items()
            ]
        return Block(values, failures)
