"""What held-out predictions say about new patients. docs/own-data.md gives the method.

A draw gives every patient a random weight (the Bayesian bootstrap, which never loses a class), and
so moves each configuration's error by some d. The configuration that looks best in a draw has been
lucky by -d on average, and so has the one that looks best in the data: that is added back.
"""

from collections.abc import Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from ninn_mpi.arrays import Floats, Integers, Mask

DRAWS = 2000
LEVEL = 0.95
_Z = 1.959964
# A patient sways the error twice, as a test sample and through the fits that score the others.
# Weights on the predictions see only the first. Where there is no signal the two are equal.
WIDENING = 2.0


class Measure(NamedTuple):
    observed: Floats  # [configurations]
    shifts: Floats  # [draws, configurations]

    def choices(self, among: Integers) -> Integers:
        """The configuration with the least value in each draw."""
        return among[(self.observed[among] + self.shifts[:, among]).round(12).argmin(axis=1)]

    def of_choices(self, chosen: Integers) -> "Estimate":
        shifts = self.shifts[np.arange(DRAWS), chosen]
        values = self.observed[chosen].mean() - np.array([WIDENING, 1]) * shifts.mean()
        value, half_corrected = values.clip(0, 1).tolist()
        # Doubling the variance is too little in simulation: the correction is noisy as well.
        return Estimate(value, WIDENING * (shifts - shifts.mean()), half_corrected)


class Estimate(NamedTuple):
    value: float
    noise: Floats  # [draws]: how far off it could be. Draws are paired between estimates
    half_corrected: float  # right where the signal is so strong that the fits hardly vary


class Interval(NamedTuple):
    value: float
    low: float
    high: float


class Bootstrap:
    def __init__(self, labels: Integers, patients: Integers, seed: int) -> None:
        self.classes = [labels == label for label in range(labels.max() + 1)]
        self._patients = patients
        self._weights = np.random.default_rng(seed).exponential(size=(DRAWS, patients.max() + 1))
        # How many independent tests the balanced error is worth, at the most.
        shares = sum(members / members.sum() for members in self.classes) / len(self.classes)
        self._tests = 1 / (WIDENING * (np.bincount(patients, shares) ** 2).sum())

    def mean(self, values: Floats, members: Mask) -> Measure:
        """Of [configurations, samples] over some samples."""
        own, patients = values[:, members], self._patients[members]
        weights, count = self._weights[:, patients], len(set(patients))
        shifts = weights / weights.sum(axis=1, keepdims=True) @ own.T
        unbiased = np.sqrt((count + 1) / max(count - 1, 1))
        return Measure(own.mean(axis=1), unbiased * (shifts - shifts.mean(axis=0)))

    def balanced_mean(self, values: Floats) -> Measure:
        parts = [self.mean(values, members) for members in self.classes]
        return Measure(*(np.mean(field, axis=0) for field in zip(*parts, strict=True)))

    def interval(self, estimate: Estimate) -> Interval:
        """Wilson's, as for so many right-or-wrong tests."""
        error, variance = estimate.value, estimate.noise.var()
        tests = self._tests
        if 0 < error * (1 - error) < tests * variance:
            tests = error * (1 - error) / variance

        def end(share: float, sign: int) -> float:
            half = _Z * np.sqrt(tests * share * (1 - share) + _Z**2 / 4)
            return float(np.clip((tests * share + _Z**2 / 2 + sign * half) / (tests + _Z**2), 0, 1))

        return Interval(error, end(min(error, estimate.half_corrected), -1), end(error, +1))

    def differences(self, estimates: Sequence[Estimate]) -> dict[tuple[int, int], Interval]:
        """The later less the earlier of each pair, in intervals that hold for all pairs at once."""
        pairs = list(combinations(range(len(estimates)), 2))
        if not pairs:
            return {}
        noise = np.array([estimates[j].noise - estimates[i].noise for i, j in pairs])
        # Rules that agreed on every patient may disagree on the next.
        scale = np.sqrt(noise.var(axis=1) + 1 / self._tests**2)
        critical = max(np.quantile(np.abs(noise.T / scale).max(axis=1), LEVEL), _Z)
        gaps = [estimates[j].value - estimates[i].value for i, j in pairs]
        return {
            pair: Interval(gap, max(gap - half, -1), min(gap + half, 1))
            for pair, gap, half in zip(pairs, gaps, (critical * scale).tolist(), strict=True)
        }
