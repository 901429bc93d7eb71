"""Training and test sets from an expression table: by hold-out or by cross-validation."""

import hashlib
from functools import cached_property
from pathlib import Path

import numpy as np

from ninn_mpi.arrays import Integers, Streams
from ninn_mpi.data.folds import FEWEST_IN_CLASS, deal_folds, subsample
from ninn_mpi.data.hold_out import acceptance_rate, draw_training_rows
from ninn_mpi.errors import UserError
from ninn_mpi.rules.base import MAX_CLASSES, Sample
from ninn_mpi.rules.preparation import Preparation, Steps
from ninn_mpi.study.fold import Fold, prefixed
from ninn_mpi.study.grid import TableNames, most_inputs
from ninn_mpi.study.job import WHOLE_FOLD, Expression, Job
from ninn_mpi.study.situations import Situation

_LOWEST_ACCEPTANCE = 1e-3


class Resampling:
    def __init__(self, job: Job, folder: Path) -> None:
        assert job.expression
        self._job, self._settings = job, job.expression
        self._read(job.expression, folder)
        selection = job.expression.selection_for(self._table.classes)
        self._steps = Steps(job.expression.standardize, selection, most_inputs(job))
        self._check_table()
        self.training_sizes = (
            self._check_folds(job.cross_validation.folds)
            if job.cross_validation
            else self._check_hold_out()
        )

    def _read(self, settings: Expression, folder: Path) -> None:
        from ninn_mpi.data.expression import read_expression  # workers need no pandas

        named = {"path": settings.path, "labels": settings.labels}
        files = {key: folder / name for key, name in named.items() if name}
        for file in files.values():
            if not file.is_file():
                raise UserError(
                    f"The data file {file} does not exist. Give the folder where the job's "
                    "relative paths start with --data DIR. Labels inside the expression file are "
                    "named by label_column."
                )
        table = read_expression(
            files["path"],
            files.get("labels"),
            label_column=settings.label_column,
            samples_in=settings.samples_in,
        )
        assert table.labels is not None
        self.notes = table.notes
        self.checksums = {"labels": "none"} | {key: _checksum(file) for key, file in files.items()}
        # Classes are numbered by first appearance, so that renaming them changes no draw.
        numbers = {name: number for number, name in enumerate(dict.fromkeys(table.labels.tolist()))}
        labels = [numbers[name] for name in table.labels.tolist()]
        self.names = TableNames(table.samples, table.genes, list(numbers), labels)
        self._table = Sample(table.values, np.array(labels), len(numbers))
        self._identity = hashlib.sha256(np.array(labels, "<i4").tobytes()).hexdigest()

    def _describe_classes(self) -> str:
        counts = np.bincount(self._table.labels)
        return ", ".join(f"{n} {c!r}" for c, n in zip(self.names.classes[:8], counts, strict=False))

    def _check_table(self) -> None:
        settings, classes, genes = self._settings, self._table.classes, len(self.names.genes)
        if not 2 <= classes <= MAX_CLASSES:
            raise UserError(
                f"The labels must hold 2 to {MAX_CLASSES} classes, not {classes}: "
                f"{self._describe_classes()}."
            )
        if max(settings.features) > genes:
            raise UserError(f"{settings.path} has {genes} genes, not {max(settings.features)}.")
        self._steps.selection.check(classes, min(self._steps.most_genes, genes))

    def _check_hold_out(self) -> list[int]:
        sizes, least = self._job.sample_sizes, self._settings.min_per_class
        if max(sizes) >= len(self.names.samples):
            raise UserError(
                f"Sample size {max(sizes)} leaves none of the {len(self.names.samples)} samples of "
                f"{self._settings.path} to test on."
            )
        if acceptance_rate(np.bincount(self._table.labels), min(sizes), least) < _LOWEST_ACCEPTANCE:
            raise UserError(
                f"Sample size {min(sizes)} is too small: drawn from {self._describe_classes()}, it "
                f"hardly ever holds {least} of each class."
            )
        return list(sizes)

    def _check_folds(self, folds: int) -> list[int]:
        least = max(folds, FEWEST_IN_CLASS * 2 if folds == 2 else 0)
        for name, count in zip(self.names.classes, np.bincount(self._table.labels), strict=True):
            if count < least:
                raise UserError(
                    f"The class {name!r} has {count} sample{'' if count == 1 else 's'}, and {folds} folds "
                    f"need {least}: one to test in each fold, and two to train on. Use other "
                    "folds, or leave that class out."
                )
        samples, classes = len(self.names.samples), self._table.classes
        smallest, largest = samples + -samples // folds, samples - samples // folds
        sizes = [size for size in self._job.sample_sizes if size != WHOLE_FOLD]
        for size in sizes:
            if not FEWEST_IN_CLASS * classes <= size <= smallest:
                raise UserError(
                    f"Sample size {size} is impossible: {classes} classes need "
                    f"{FEWEST_IN_CLASS * classes} samples, and the training folds hold {smallest}."
                )
        return sizes + [smallest, largest] * (WHOLE_FOLD in self._job.sample_sizes)

    def identity(self, situation: Situation) -> str:
        return self._identity

    def folds(self, situation: Situation, size: int, streams: Streams) -> list[Fold]:
        labels, design = self._table.labels, self._job.cross_validation
        if not design:
            rows = draw_training_rows(labels, size, self._settings.min_per_class, streams("sample"))
            return [self._fold(np.flatnonzero(rows), np.flatnonzero(~rows), streams)]
        dealt, folds = deal_folds(labels, design.folds, streams("folds")), []
        for number in range(design.folds):
            own, training = prefixed(streams, f"fold {number}"), np.flatnonzero(dealt != number)
            if size != WHOLE_FOLD:
                training = training[subsample(labels[training], size, own("sample"))]
            folds.append(self._fold(training, np.flatnonzero(dealt == number), own))
        return folds

    def _fold(self, training: Integers, test: Integers, streams: Streams) -> Fold:
        preparation = self._on_all_samples if self._job.is_optimistic else None
        return Fold(self._table, training, test, streams, self._steps, preparation)

    @cached_property
    def _on_all_samples(self) -> Preparation:
        return Preparation(self._table, np.arange(len(self.names.samples)), self._steps)


def _checksum(path: Path) -> str:
    with path.open("rb") as file:
        return hashlib.file_digest(file, "sha256").hexdigest()
