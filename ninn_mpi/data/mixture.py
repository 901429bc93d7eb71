"""Classes that are mixtures of Gaussians."""

from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

import numpy as np

from ninn_mpi.arrays import Floats, Integers


class Component(NamedTuple):
    weight: float
    mean: Floats  # [features]
    covariance: Floats  # [features, features]


class Mixture:
    """Equally likely classes, each a list of components whose weights sum to one."""

    def __init__(self, classes: Sequence[Sequence[Component]]) -> None:
        self.classes = classes

    @cached_property
    def _factors(self) -> list[list[Floats]]:
        return [[np.linalg.cholesky(part.covariance).T for part in c] for c in self.classes]

    def draw(self, count: int, rng: np.random.Generator) -> tuple[Floats, Integers]:
        """Points [count, features] and their labels, the same number from each class."""
        each = count // len(self.classes)
        points = rng.standard_normal((len(self.classes), each, len(self.classes[0][0].mean)))
        for block, components, factors in zip(points, self.classes, self._factors, strict=True):
            if len(components) == 1:
                block[:] = block @ factors[0] + components[0].mean
                continue
            chosen = rng.choice(len(components), each, p=[part.weight for part in components])
            for index, (part, factor) in enumerate(zip(components, factors, strict=True)):
                rows = chosen == index
                block[rows] = block[rows] @ factor + part.mean
        return points.reshape(-1, points.shape[-1]), np.arange(len(self.classes)).repeat(each)
