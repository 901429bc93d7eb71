"""What every format is read into."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field

import numpy as np

from ninn_mpi.arrays import Floats
from ninn_mpi.data.formats.names import make_unique, some


@dataclass
class Matrix:
    values: Floats  # [samples, genes]
    samples: list[str]
    genes: list[str]
    notes: list[str]
    annotations: dict[str, list[str]] = field(default_factory=dict)
    has_sample_names: bool = True

    def leave_out_samples(self, indices: Sequence[int], reason: str) -> None:
        if indices:
            self.notes.append(left_out([self.samples[i] for i in indices], "sample", reason))
            self.values = np.delete(self.values, indices, axis=0)
            self.samples = _without(self.samples, indices)
            for name, cells in self.annotations.items():
                self.annotations[name] = _without(cells, indices)

    def leave_out_genes(self, indices: Sequence[int], reason: str) -> None:
        if indices:
            self.notes.append(left_out([self.genes[i] for i in indices], "gene", reason))
            self.values = self.values.take(np.delete(np.arange(len(self.genes)), indices), axis=1)
            self.genes = _without(self.genes, indices)

    def annotate(self, name: str, cells: Iterable[str]) -> str:
        """Returns the name given to the annotation, which differs if `name` is taken."""
        if name in self.annotations:
            name = make_unique([*self.annotations, name])[-1]
        self.annotations[name] = list(cells)
        return name

    def genes_to_annotations(self, indices: Sequence[int], reason: str) -> None:
        for index in indices:
            self.annotate(self.genes[index], map(number_text, self.values[:, index]))
        self.leave_out_genes(indices, reason)


def _without(items: list[str], indices: Sequence[int]) -> list[str]:
    dropped = set(indices)
    return [item for index, item in enumerate(items) if index not in dropped]


def left_out(names: Sequence[str], kind: str, reason: str) -> str:
    count = f" ({len(names):,} in all)" if len(names) > 12 else ""
    return f"Not read as {kind}s ({reason}): {some(names, 12)}{count}."


def numbered(kind: str, count: int) -> list[str]:
    return [f"{kind}_{number}" for number in range(1, count + 1)]


def number_text(value: float) -> str:
    return "" if np.isnan(value) else str(value).removesuffix(".0")
