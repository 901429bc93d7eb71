"""What every classification rule takes and gives."""

import math
from collections.abc import Callable, Sequence
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta, Struct

from ninn_mpi.arrays import Floats, Integers, Streams
from ninn_mpi.rules.status import Status

# Names end up in tables and spreadsheets, where nothing of this form is a formula.
Name = Annotated[str, Meta(pattern=r"^\w[\w.-]{0,63}\Z")]


class Sample(NamedTuple):
    points: Floats  # [size, features]
    labels: Integers  # [size], from 0 to classes - 1
    classes: int

    def by_class(self) -> list[Floats]:
        return [self.points[self.labels == label] for label in range(self.classes)]


class Fit(NamedTuple):
    predict: Callable[[Floats], Integers]
    status: Status = Status.OK
    steps: int = 0
    training_mse: float = math.nan
    trace: Callable[[], Sequence[Any]] = tuple


class Rule(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="rule"):
    """A method and its settings, as a job file gives them."""

    name: Name

    def fit(self, sample: Sample, streams: Streams) -> Fit:
        raise NotImplementedError

    def seconds(self, size: int, features: int) -> float:
        """A rough cost of one fit on one core. It only sizes work units."""
        return 1e-4 + 1e-7 * size * features

    def objection(self, size: int, features: int) -> str | None:
        """Why the rule cannot be trained on samples of this shape, if it cannot."""
        return None


def best_class(scores: Floats) -> Integers:
    """The row of the largest score in each column of [classes, points]."""
    if not np.isfinite(scores).all():
        raise FloatingPointError("a class score is not finite")
    return np.asarray(scores.argmax(axis=0))
