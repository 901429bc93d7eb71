"""The Gaussian kernel rule."""

import math

import numpy as np

from ninn_mpi.arrays import Floats, Integers, Streams
from ninn_mpi.rules.base import Fit, Rule, Sample, best_class
from ninn_mpi.rules.distances import squared_distances
from ninn_mpi.rules.smoothing import class_widths
from ninn_mpi.rules.training_settings import Positive


class GaussianKernel(Rule, frozen=True, tag="gk"):
    """The class with the largest sum of h^-d exp(-distance^2 / 2h^2) over its points."""

    smoothing: Positive = 1.0

    def fit(self, sample: Sample, streams: Streams) -> Fit:
        widths = self.smoothing * class_widths(sample)
        if not widths.all():
            raise ValueError("all training points of a class are equal, so its kernel has no width")
        members = sample.by_class()

        def log_density(points: Floats, centres: Floats, width: float) -> Floats:
            exponents = squared_distances(centres, points) / (-2 * width**2)
            largest = exponents.max(axis=0)
            log_sum: Floats = largest + np.log(np.exp(exponents - largest).sum(axis=0))
            log_sum -= points.shape[1] * math.log(width)
            return log_sum

        def predict(points: Floats) -> Integers:
            kernels = zip(members, widths, strict=True)
            return best_class(np.array([log_density(points, *kernel) for kernel in kernels]))

        return Fit(predict)
