"""A job's data and sampling design together: what gives each trial its training and test sets."""

import hashlib
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple, Protocol

import numpy as np

from ninn_mpi.arrays import Floats, Integers, Streams
from ninn_mpi.data.expression import read_expression
from ninn_mpi.data.hold_out import acceptance_rate, draw_training_rows
from ninn_mpi.data.models import paper_model
from ninn_mpi.errors import UserError
from ninn_mpi.rules.base import Sample
from ninn_mpi.rules.preparation import centre_and_scale, rank_by_signal_to_noise
from ninn_mpi.study.grid import Situation
from ninn_mpi.study.job import Expression, Job, Synthetic

_LOWEST_ACCEPTANCE = 1e-3
_mixture = lru_cache(maxsize=8)(paper_model)


class Split(NamedTuple):
    """Columns are in order of merit, so a situation takes the leading ones."""

    training: Sample
    test_points: Floats
    test_labels: Integers

    def leading(self, features: int) -> "Split":
        training, test = (
            np.array(p[:, :features], order="C") for p in (self.training.points, self.test_points)
        )
        return Split(self.training._replace(points=training), test, self.test_labels)


class Source(Protocol):
    checksums: dict[str, str]

    def identity(self, situation: Situation) -> str:
        """Everything about the data that the random streams depend on."""

    def split(self, situation: Situation, size: int, streams: Streams) -> Split: ...


def open_source(job: Job, folder: Path) -> Source:
    if job.expression:
        return HoldOut(job.expression, job.sample_sizes, folder)
    assert job.synthetic
    return FreshDraws(job.synthetic)


class FreshDraws:
    def __init__(self, settings: Synthetic) -> None:
        self.settings = settings
        self.checksums: dict[str, str] = {}

    def identity(self, situation: Situation) -> str:
        return f"{situation.name} sigma {self.settings.sigma!r}"

    def split(self, situation: Situation, size: int, streams: Streams) -> Split:
        mixture = _mixture(*situation[1:], self.settings.sigma)
        training = Sample(*mixture.draw(size, streams("sample")), len(mixture.classes))
        return Split(training, *mixture.draw(self.settings.test_points, streams("test")))


class HoldOut:
    def __init__(self, settings: Expression, sizes: tuple[int, ...], folder: Path) -> None:
        self.settings = settings
        files = {"path": folder / settings.path, "labels": folder / settings.labels}
        for file in files.values():
            if not file.is_file():
                raise UserError(
                    f"The data file {file} does not exist. Give the folder where the job's "
                    "relative paths start with --data DIR."
                )
        table = read_expression(files["path"], files["labels"])
        self.checksums = {key: _checksum(file) for key, file in files.items()}
        self.values = table.values
        # Classes are numbered by first appearance, so that renaming them changes no draw.
        names = list(dict.fromkeys(table.labels.tolist()))
        self.labels: Integers = np.array([names.index(label) for label in table.labels])
        self._identity = hashlib.sha256(self.labels.astype("<i4").tobytes()).hexdigest()
        self._check(names, sizes)

    def _check(self, names: list[str], sizes: tuple[int, ...]) -> None:
        settings, (samples, genes) = self.settings, self.values.shape
        class_sizes = np.bincount(self.labels)
        classes = ", ".join(
            f"{n} {name!r}" for name, n in zip(names[:8], class_sizes, strict=False)
        )
        if len(names) != 2:
            raise UserError(
                f"{settings.labels} must hold two classes, not {len(names)}: {classes}."
            )
        if max(settings.features) > genes:
            raise UserError(f"{settings.path} has {genes} genes, not {max(settings.features)}.")
        if max(sizes) >= samples:
            raise UserError(
                f"Sample size {max(sizes)} leaves none of the {samples} samples of "
                f"{settings.path} to test on."
            )
        if acceptance_rate(class_sizes, min(sizes), settings.min_per_class) < _LOWEST_ACCEPTANCE:
            raise UserError(
                f"Sample size {min(sizes)} is too small: drawn from {classes}, it hardly ever "
                f"holds {settings.min_per_class} of each class."
            )

    def identity(self, situation: Situation) -> str:
        return self._identity

    def split(self, situation: Situation, size: int, streams: Streams) -> Split:
        rows = draw_training_rows(self.labels, size, self.settings.min_per_class, streams("sample"))
        everything = Sample(self.values[rows], self.labels[rows], classes=2)
        genes = rank_by_signal_to_noise(everything)[: max(self.settings.features)]
        values = self.values[:, genes]
        if self.settings.standardize:
            centre, scale = centre_and_scale(everything.points)
            values = (values - centre[genes]) / scale[genes]
        return Split(everything._replace(points=values[rows]), values[~rows], self.labels[~rows])


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
