"""The strong-feature classifier (Kim et al., 2002), for two classes."""

import numpy as np

from ninn_mpi.arrays import Floats, Integers, Streams
from ninn_mpi.rules.base import Fit, Rule, Sample, best_class
from ninn_mpi.rules.training_settings import Positive


class StrongFeature(Rule, frozen=True, tag="sfc"):
    """Least squares on 0/1 labels, with each point spread by N(0, s^2 I).

    That is ridge regression with alpha = n s^2. s is `spread` times the largest within-class
    deviation of a feature.
    """

    spread: Positive = 0.6

    def fit(self, sample: Sample, streams: Streams) -> Fit:
        size, features = sample.points.shape
        variance = self.spread**2 * max(c.var(axis=0, ddof=1).max() for c in sample.by_class())
        centre, share = sample.points.mean(axis=0), sample.labels.mean()
        centred = sample.points - centre
        weights = np.linalg.solve(
            centred.T @ centred + size * variance * np.eye(features),
            centred.T @ (sample.labels - share),
        )

        def predict(points: Floats) -> Integers:
            fitted = (points - centre) @ weights + share
            return best_class(np.array([1 - fitted, fitted]))

        return Fit(predict)
