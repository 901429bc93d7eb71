"""The schema of a job file. The bounds are the product's stated limits."""

from typing import Annotated, Literal

from msgspec import Meta, Struct

from ninn_mpi.data.models import Model
from ninn_mpi.rules.base import Name
from ninn_mpi.rules.catalog import AnyRule
from ninn_mpi.rules.training_settings import MAX_POINTS

MAX_REPETITIONS = 1_000_000
MAX_CELLS = 100_000

_AXIS = Meta(min_length=1, max_length=1000)
Repetitions = Annotated[int, Meta(ge=1, le=MAX_REPETITIONS)]
FeatureCounts = Annotated[tuple[Annotated[int, Meta(ge=1, le=1000)], ...], _AXIS]
NoiseLevels = Annotated[tuple[Annotated[int, Meta(ge=1, le=MAX_POINTS)], ...], Meta(max_length=100)]


class Section(Struct, frozen=True, forbid_unknown_fields=True):
    pass


class Synthetic(Section, frozen=True):
    models: Annotated[tuple[Model, ...], _AXIS]
    features: FeatureCounts
    correlations: Annotated[tuple[float, ...], _AXIS] = (0.0,)
    test_points: Annotated[int, Meta(ge=2, le=100_000)] = 200
    sigma: Annotated[float, Meta(ge=1e-3, le=1e3)] = 1.0


class Expression(Section, frozen=True):
    path: str
    labels: str
    features: FeatureCounts
    name: Name | None = None
    selection: Literal["snr"] = "snr"
    standardize: bool = True
    min_per_class: Annotated[int, Meta(ge=2)] = 2


class Job(Section, frozen=True):
    repetitions: Repetitions
    sample_sizes: Annotated[tuple[Annotated[int, Meta(le=5120)], ...], _AXIS]
    rules: Annotated[tuple[AnyRule, ...], Meta(min_length=1, max_length=100)]
    seed: Annotated[int, Meta(ge=0, le=2**63 - 1)] = 0
    noise: Literal["all", "largest"] | NoiseLevels = "largest"
    target_se: Annotated[float, Meta(gt=0, lt=1)] | None = None
    target_rules: Annotated[tuple[str, ...], _AXIS] | None = None
    min_repetitions: Annotated[int, Meta(ge=10, le=MAX_REPETITIONS)] = 200
    block_repetitions: Repetitions = 100
    synthetic: Synthetic | None = None
    expression: Expression | None = None

    @property
    def rule_names(self) -> list[str]:
        return [rule.name for rule in self.rules]
