"""The nearest-neighbour rule."""

from typing import Annotated

import numpy as np
from msgspec import Meta

from ninn_mpi.arrays import Floats, Integers, Streams
from ninn_mpi.rules.base import Fit, Rule, Sample, best_class
from ninn_mpi.rules.distances import squared_distances


class NearestNeighbors(Rule, frozen=True, tag="knn"):
    """The most common class among the nearest points. A tied vote goes to the nearer class."""

    neighbors: Annotated[int, Meta(ge=1)] = 3

    def fit(self, sample: Sample, streams: Streams) -> Fit:
        def predict(points: Floats) -> Integers:
            distances = np.ascontiguousarray(squared_distances(sample.points, points).T)
            if not np.isfinite(distances).all():
                raise FloatingPointError("a distance is not finite")
            everyone = np.arange(len(points))
            votes = np.zeros((sample.classes, len(points)))
            nearness = np.zeros_like(votes)
            for rank in range(self.neighbors):
                nearest = distances.argmin(axis=1)
                distances[everyone, nearest] = np.inf
                voted = sample.labels[nearest], everyone
                votes[voted] += 1
                nearness[voted] = np.maximum(nearness[voted], 1 / (rank + 2))
            return best_class(votes + nearness)

        return Fit(predict)

    def objection(self, size: int, features: int) -> str | None:
        return f"it needs {self.neighbors} neighbors" if size < self.neighbors else None
