"""A scikit-learn classifier, or a function that returns one, as a rule."""

import copy
import pkgutil
import random
from collections.abc import Iterator
from contextlib import contextmanager
from typing import Annotated, Any, NamedTuple

import numpy as np
from msgspec import Meta

from ninn_mpi.arrays import Floats, Integers, Streams
from ninn_mpi.rules.base import Fit, Rule, Sample

Reference = Annotated[str, Meta(pattern=r"^\w+(\.\w+)*:\w+(\.\w+)*\Z", max_length=200)]


class PluginError(Exception):
    """Whatever a user's code raised. It fails the fit, and never the run."""


class Plugin(Rule, frozen=True, kw_only=True, tag="plugin"):
    classifier: Reference
    parameters: dict[str, Any] = {}  # noqa: RUF012  (msgspec copies it)

    def build(self) -> Any:
        return pkgutil.resolve_name(self.classifier)(**copy.deepcopy(self.parameters))

    def fit(self, sample: Sample, streams: Streams) -> Fit:
        seed = int(streams(f"plug-in {self.classifier}").integers(2**31))
        with users_code(seed):
            model = self.build()
            if hasattr(model, "get_params"):
                from sklearn.base import clone

                model = clone(model)  # a function may return one object every time
                seeds = (k for k in model.get_params() if k.rpartition("__")[2] == "random_state")
                seeds = (key for key in seeds if key not in self.parameters)
                model.set_params(**{key: (seed + i) % 2**31 for i, key in enumerate(seeds)})
            model.fit(sample.points.copy(), sample.labels.copy())
        fitted = _Fitted(model, sample.classes, seed)
        return Fit(fitted.scores, decide=fitted.predict)

    def seconds(self, size: int, features: int) -> float:
        return 0.02


class _Fitted(NamedTuple):
    model: Any
    classes: int
    seed: int

    def predict(self, points: Floats) -> Integers:
        with users_code(self.seed):
            labels = np.asarray(self.model.predict(points.copy()))
        if labels.shape != (len(points),):
            raise PluginError(f"predict gave shape {labels.shape} for {len(points)} points")
        if not np.isin(labels, np.arange(self.classes)).all():
            raise PluginError(f"predict gave values other than the labels 0 to {self.classes - 1}")
        return labels.astype(np.intp)

    def scores(self, points: Floats) -> Floats:
        """A model that ranks no points scores 1 for the class that it predicts."""
        methods = (m for m in ("decision_function", "predict_proba") if hasattr(self.model, m))
        if not (method := next(methods, None)):
            return np.eye(self.classes)[:, self.predict(points)]
        with users_code(self.seed):
            scores = np.asarray(getattr(self.model, method)(points.copy()), float).T
        if scores.ndim == 1:
            scores = np.array([-scores, scores])
        if scores.shape != (self.classes, len(points)):
            raise PluginError(f"{method} gave shape {scores.T.shape} for {len(points)} points")
        return scores


@contextmanager
def users_code(seed: int) -> Iterator[None]:
    # Code that draws from the global generators is then a function of the trial too.
    random.seed(seed)
    np.random.seed(seed)
    try:
        yield
    except MemoryError:
        raise
    except (Exception, SystemExit) as error:
        raise PluginError(f"{type(error).__name__}: {error}") from error
