"""Gene selection and scaling. Both see the training sample alone."""

import numpy as np

from ninn_mpi.arrays import Floats, Integers, Mask
from ninn_mpi.rules.base import Sample


def rank_by_signal_to_noise(sample: Sample) -> Integers:
    """Genes by falling |m0 - m1| / (s0 + s1) (Golub et al., 1999). Constant genes come last."""
    first, second = sample.by_class()
    signal = np.abs(first.mean(axis=0) - second.mean(axis=0))
    noise = first.std(axis=0, ddof=1) + second.std(axis=0, ddof=1)
    with np.errstate(divide="ignore", invalid="ignore"):
        ratio = np.where(_varies(sample.points), signal / noise, -1)
    return np.argsort(-ratio, kind="stable")


def centre_and_scale(points: Floats) -> tuple[Floats, Floats]:
    """What standardises each column. A constant one keeps its scale."""
    return points.mean(axis=0), np.where(_varies(points), points.std(axis=0, ddof=1), 1)


def _varies(points: Floats) -> Mask:
    # Rounding in the mean gives a constant column a tiny deviation, but never a range.
    varies: Mask = np.ptp(points, axis=0) > 0
    return varies
