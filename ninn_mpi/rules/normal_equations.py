"""J'J and J'r of the network, without forming the Jacobian J."""

from typing import NamedTuple

import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ninn_mpi.rules.network import Activations, Batch, Shape, layers, matmul, residuals, slope


class NormalEquations(NamedTuple):
    matrix: Array  # J'J [weights, weights]
    gradient: Array  # J'r [weights]


def pair_products(rows: Array) -> Array:
    first, second = np.triu_indices(len(rows))
    return rows[first] * rows[second]


def _pair_index(count: int) -> np.ndarray:
    first, second = np.triu_indices(count)
    index = np.empty((count, count), np.int32)
    index[first, second] = index[second, first] = np.arange(len(first))
    return index


def normal_equations(
    shape: Shape, batch: Batch, input_pairs: Array, weights: Array, activations: Activations
) -> NormalEquations:
    x, h = batch.inputs, activations.hidden
    v = layers(shape, weights)[1][:, :-1]
    g = slope(h[:-1])
    q = slope(activations.outputs) * jnp.abs(batch.targets)
    delta = q * residuals(batch, activations.outputs)
    gradient = jnp.concatenate(
        [matmul(g * matmul(v.T, delta), x.T).ravel(), matmul(delta, h.T).ravel()]
    )
    packed = matmul(pair_products(g) * matmul(pair_products(v.T), q * q), input_pairs.T)
    hh = packed[_pair_index(shape.hidden)][:, :, _pair_index(len(x))].transpose(0, 2, 1, 3)
    hh = hh.reshape(shape.hidden_weights, -1)
    qh = ((q * q)[:, None] * h[None]).reshape(shape.output_weights, -1)
    gx = (g[:, None] * x[None]).reshape(shape.hidden_weights, -1)
    ho = matmul(gx, qh.T).reshape(shape.hidden, len(x), shape.classes, -1) * v.T[:, None, :, None]
    ho = ho.reshape(shape.hidden_weights, -1)
    oo = matmul(qh, h.T).reshape(shape.classes, len(h), 1, len(h))
    oo = (oo * jnp.eye(shape.classes, dtype=oo.dtype)[:, None, :, None]).reshape(len(qh), -1)
    return NormalEquations(jnp.block([[hh, ho], [ho.T, oo]]), gradient)


def solve_damped(system: NormalEquations, floor: float, damping: Array) -> Array:
    """Solves (J'J + damping diag(J'J)) step = J'r. A failed factorisation gives NaN."""
    scale = jnp.maximum(jnp.diag(system.matrix), floor)
    factor = lax.linalg.cholesky(system.matrix + jnp.diag(damping * scale), symmetrize_input=False)
    half = lax.linalg.triangular_solve(factor, system.gradient, left_side=True, lower=True)
    return lax.linalg.triangular_solve(factor, half, left_side=True, lower=True, transpose_a=True)
