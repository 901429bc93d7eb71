"""Trains the network of Wang et al. (2006): linear hidden units, log-sigmoid outputs.

    h = W x      y = sigmoid(V h)      targets 0 and 1

x and h each end in a constant 1, and the weights are laid out as in `network`. With identity
damping, the step is J'(JJ' + damping I)^-1 r. For q the outputs' slopes and v_k the weights of
output k without its bias,

    JJ' [(k, n), (k', n')] = q_kn q_k'n' (v_k'v_k' x_n'x_n' + [k = k'] h_n'h_n')

so the system has one row a residual, however many genes there are. Padding needs no mask but on
points: a gene of zeros, or a hidden unit with zero weights on both sides, never gets a step.
"""

from functools import partial
from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np
from jax import Array, lax

from ninn_mpi.arrays import Floats
from ninn_mpi.rules.base import Sample
from ninn_mpi.rules.levenberg_marquardt import DampedSolver, minimise
from ninn_mpi.rules.network import Shape, layers, matmul
from ninn_mpi.rules.positive_definite import bordered, solve_bordered
from ninn_mpi.rules.status import Status
from ninn_mpi.rules.training_settings import EarlyStopping, Training

_GENE_BLOCK = 256
MAX_RESIDUALS = 10_000


class Layers(NamedTuple):
    hidden: Floats  # W [hidden, features + 1]
    output: Floats  # V [classes, hidden + 1]


class Trained(NamedTuple):
    layers: Layers
    status: Status
    mse: float  # of the returned weights
    curve: Floats
    stopped_early: bool
    kept_initial: bool


class _Points(NamedTuple):
    inputs: Array  # [features + 1, points], all zero for padding
    targets: Array  # [classes, points]


class _Memory(NamedTuple):
    epochs: Array
    best_epoch: Array
    best_validation: Array
    best_weights: Array


def train(start: Layers, fitted: Sample, validation: Sample, stopping: EarlyStopping) -> Trained:
    """Returns the weights with the least validation error, or the last if there is no such part."""
    hidden, (size, features) = len(start.hidden), fitted.points.shape
    if size * fitted.classes > MAX_RESIDUALS:
        raise ValueError(f"this network takes at most {MAX_RESIDUALS} points x classes")
    shape = Shape(
        _GENE_BLOCK * (features // _GENE_BLOCK + 1) - 1, fitted.classes - 1, fitted.classes
    )
    # Biases stay last, after the padding.
    in_hidden = np.ix_(range(hidden), [*range(features), -1])
    in_output = slice(None), [*range(hidden), -1]

    def views(weights: Floats) -> tuple[Floats, Floats]:
        first, second = weights[: shape.hidden_weights], weights[shape.hidden_weights :]
        return first.reshape(shape.hidden, -1), second.reshape(shape.classes, -1)

    weights = np.zeros(shape.hidden_weights + shape.output_weights, np.float32)
    views(weights)[0][in_hidden], views(weights)[1][in_output] = start
    padded = _padded_size(size)
    parts = (
        _pad(fitted, shape, padded),
        _pad(validation, shape, max(padded // 2, _padded_size(len(validation.labels)))),
    )
    result = np.asarray(_fit(shape, stopping, weights, *parts), float)
    first, second = views(result[: len(weights)])
    facts, history = result[len(weights) :][:5], result[len(weights) + 5 :].reshape(-1, 3)
    initial, status, epochs, best_epoch = facts[0], Status(int(facts[1])), facts[2], int(facts[3])
    curve = np.append(initial, history[history[:, 2] > 0, 0]) / (size * fitted.classes)
    if not np.isfinite(curve).all():
        raise FloatingPointError("the network's error is not finite")
    met_goal, stopped_early = bool(facts[4]), bool(epochs - best_epoch >= stopping.patience)
    if status != Status.DAMPING_LIMIT:
        status = Status.CONVERGED if met_goal or stopped_early else Status.STEP_LIMIT
    layers = Layers(first[in_hidden], second[in_output]) if best_epoch else start
    return Trained(layers, status, curve[best_epoch], curve, stopped_early, best_epoch == 0)


def _padded_size(count: int) -> int:
    """Four sizes to an octave: the cost grows with the cube of the size."""
    step = max(8, 1 << max((count - 1).bit_length() - 3, 0))
    return -(-count // step) * step


def _pad(sample: Sample, shape: Shape, size: int) -> _Points:
    count, features = sample.points.shape
    inputs = np.zeros((shape.features + 1, size), np.float32)
    inputs[:features, :count], inputs[-1, :count] = sample.points.T, 1
    targets = np.zeros((shape.classes, size), np.float32)
    targets[sample.labels, np.arange(count)] = 1
    return _Points(inputs, targets)  # type: ignore[arg-type]


def evaluate(shape: Shape, points: _Points, weights: Array) -> tuple[Array, tuple[Array, Array]]:
    """The sum of squared residuals, with h and y. Both are zero for padding."""
    first, second = layers(shape, weights)
    is_point = points.inputs[-1:]
    hidden = jnp.concatenate([matmul(first, points.inputs), is_point])
    outputs = jax.nn.sigmoid(matmul(second, hidden)) * is_point
    return jnp.sum((points.targets - outputs) ** 2), (hidden, outputs)


def dual_solver(
    shape: Shape, points: _Points, gram: Array, weights: Array, forward_pass: tuple[Array, Array]
) -> DampedSolver:
    hidden, outputs = forward_pass
    v = layers(shape, weights)[1][:, :-1]
    # A saturated slope is left out, before its products fall among the slow subnormal numbers.
    q = outputs * (1 - outputs)
    q = jnp.where(q > 1e-10, q, 0)
    same_output = np.eye(shape.classes, dtype=np.float32)[:, None, :, None]
    kernel = matmul(v, v.T)[:, None, :, None] * gram[:, None]
    kernel += same_output * matmul(hidden.T, hidden)[:, None]
    matrix = (q[:, :, None, None] * kernel * q).reshape(q.size, q.size)
    system = bordered(matrix, (points.targets - outputs).ravel())

    def solve(damping: Array) -> Array:
        e = q * solve_bordered(system, jnp.full(q.size, damping)).reshape(q.shape)
        by_layer = matmul(matmul(v.T, e), points.inputs.T), matmul(e, hidden.T)
        return jnp.concatenate([part.ravel() for part in by_layer])

    return solve


class _Stopping(NamedTuple):
    shape: Shape
    settings: EarlyStopping
    validation: _Points
    goal: Array  # as a sum of squares

    def init(self, weights: Array) -> _Memory:
        error = evaluate(self.shape, self.validation, weights)[0]
        return _Memory(jnp.int32(0), jnp.int32(0), error, weights)

    def update(
        self, memory: _Memory, weights: Array, error_before: Array, error: Array
    ) -> tuple[_Memory, Array]:
        epochs = memory.epochs + 1
        found = self.init(weights)._replace(best_epoch=epochs)
        is_best = (found.best_validation < memory.best_validation) | (
            self.validation.inputs[-1, 0] == 0  # there is no validation part
        )
        memory = jax.tree.map(partial(jnp.where, is_best), found, memory)._replace(epochs=epochs)
        out_of_patience = epochs - memory.best_epoch >= self.settings.patience
        return memory, (error <= self.goal) | out_of_patience | (epochs >= self.settings.max_epochs)


@partial(jax.jit, static_argnames=("shape", "settings"))
def _fit(
    shape: Shape, settings: EarlyStopping, weights: Array, fitted: _Points, validation: _Points
) -> Array:
    """One vector, since each array that comes back costs as much as a small fit's step."""
    goal = settings.error_goal * shape.classes * fitted.inputs[-1].sum()
    stopping = _Stopping(shape, settings, validation, goal)
    # The damping can rise 19 times more often than it falls, so the epochs run out first.
    damping = Training(max_steps=2 * settings.max_epochs + 20)
    initial = evaluate(shape, fitted, weights)[0]

    def learn() -> tuple[_Memory, Array, Array, Array]:
        linearise = partial(dual_solver, shape, fitted, matmul(fitted.inputs.T, fitted.inputs))
        state, history = minimise(
            weights, partial(evaluate, shape, fitted), linearise, stopping, damping
        )
        return state.memory, state.status, state.error, history

    def rest() -> tuple[_Memory, Array, Array, Array]:
        history = jnp.zeros((damping.max_steps, 3), weights.dtype)
        return stopping.init(weights), jnp.int32(Status.CONVERGED.value), initial, history

    memory, status, error, history = (
        lax.cond(initial > goal, learn, rest) if settings.max_epochs else rest()
    )
    facts = initial, status, memory.epochs, memory.best_epoch, error <= goal
    return jnp.concatenate([memory.best_weights, jnp.array(facts, weights.dtype), history.ravel()])
