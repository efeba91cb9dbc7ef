"""The work behind each planned job."""

from dataclasses import replace

from varimp.study.plan.plan import Chunk, Plan, Segment
from varimp.study.spec.condition import Condition
from varimp.study.spec.design import ConditionKeys
from varimp.study.spec.study import Study
from varimp.study.work.job import StudyWork


class WorkFinder:
    """Finds the settings of any plan's job in the study at hand, so that a store never supplies code."""

    def __init__(self, study: Study) -> None:
        pairs = list(zip(study.design.conditions, study.conditions, strict=True))
        self._draws = {(keys.population, keys.sample): condition for keys, condition in pairs}
        self._methods = {
            (chosen.key, condition.predictors): chosen
            for condition in study.conditions
            for chosen in condition.methods
        }

    def condition(self, keys: ConditionKeys, methods: list[int] | None = None) -> Condition:
        """A stored condition, with some or all of its methods."""
        chosen = keys.methods if methods is None else [keys.methods[method] for method in methods]
        return replace(
            self._draws[keys.population, keys.sample],
            methods=tuple(self._methods[key, keys.predictors] for key in chosen),
        )

    def work(self, plan: Plan, segment: Segment, chunk: Chunk) -> StudyWork:
        places, span = segment.region(chunk)
        keys = [plan.design.conditions[segment.conditions[place]] for place in places]
        replications = range(segment.first + span.start, segment.first + span.stop)
        return StudyWork(
            [self.condition(each, segment.methods) for each in keys], replications, segment.columns
        )
