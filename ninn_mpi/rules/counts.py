"""RNA-seq counts: depth by the median of ratios (Anders and Huber, 2010), a filter, a logarithm.

The reference of the ratios is frozen on the training samples. So a test sample's depth, and with
it every one of its values, depends on no other test sample.
"""

from dataclasses import dataclass

import numpy as np

from ninn_mpi.arrays import Floats, Integers
from ninn_mpi.rules.selection import gene_blocks

DEPTH_GENES = 1000
FEWEST_DEPTH_GENES = 10
LEAST_COUNT = 10
_FEWEST_GENES = 50
_LEAST_PEAK = 50
# Twice the total of TPM and CPM, which are already normalised.
_LEAST_ESTIMATED_TOTAL = 2e6


@dataclass(frozen=True, eq=False)
class Depth:
    genes: Integers  # the table's columns that measure it
    reference: Floats  # their geometric means in the training samples

    @classmethod
    def of(cls, table: Floats, rows: Integers) -> "Depth":
        blocks = gene_blocks(np.arange(table.shape[1]), len(rows))
        least = np.concatenate([np.fmin.reduce(table[np.ix_(rows, block)]) for block in blocks])
        genes = np.argsort(-least, kind="stable")[:DEPTH_GENES]
        genes = genes[least[genes] > 0]
        return cls(genes, np.exp(np.nanmean(np.log(table[np.ix_(rows, genes)] + 0.5), axis=0)))

    def factors(self, table: Floats) -> Floats:
        """Each row's depth, as a multiple of the reference's. [rows, 1]"""
        ratios = (table[:, self.genes] + 0.5) / self.reference
        ratios[np.isnan(ratios).all(axis=1)] = 1  # nothing is known of such a row's depth
        return np.nanmedian(ratios, axis=1, keepdims=True)


def logged(counts: Floats, factors: Floats) -> Floats:
    # With the half added before dividing, a Poisson count's mean logarithm hardly depends on depth.
    return np.log2((counts + 0.5) / factors)


def expressed_genes(table: Floats, rows: Integers, factors: Floats, samples: int) -> Integers:
    """Those with enough normalised counts in this many of `rows`, or all if there are none."""
    genes, least = np.arange(table.shape[1]), LEAST_COUNT * factors[rows]
    passes = [(table[np.ix_(rows, b)] >= least).sum(axis=0) for b in gene_blocks(genes, len(rows))]
    kept = genes[np.concatenate(passes) >= samples]
    return kept if len(kept) else genes


def looks_like_counts(table: Floats) -> bool:
    """Whole numbers that are not codes or ratings, or the estimated counts of RSEM and Salmon."""
    least = np.nanmin(table)
    if least < 0 or table.shape[1] < _FEWEST_GENES or np.nanmax(table) < _LEAST_PEAK:
        return False
    if not any((row != np.rint(row)).any(where=~np.isnan(row)) for row in table):
        return True
    totals = [np.nansum(row) for row in table]
    return bool(least == 0 and np.median(totals) > _LEAST_ESTIMATED_TOTAL)
