"""What a job must satisfy beyond its schema."""

import math
from collections import Counter
from collections.abc import Hashable, Iterable

from ninn_mpi.errors import UserError
from ninn_mpi.rules.catalog import METHODS
from ninn_mpi.study.grid import swept_rule
from ninn_mpi.study.job import MAX_CELLS, Job, Synthetic

# Nearer than this to a singular covariance, rounding decides what is drawn.
_CORRELATION_MARGIN = 1e-6


def check_job(job: Job) -> None:
    source = job.synthetic or job.expression
    if source is None or (job.synthetic and job.expression):
        raise UserError("a job needs one of the tables [synthetic] and [expression].")
    _check_distinct("sample_sizes", job.sample_sizes)
    _check_distinct("features", source.features)
    if (smallest := min(job.sample_sizes)) < 4:
        raise UserError(
            f"sample size {smallest} is too small: a class needs two points to have a variance, "
            "so the smallest size is 4."
        )
    if job.synthetic:
        _check_synthetic(job.synthetic, job.sample_sizes)
    _check_rules(job, max(source.features))
    _check_noise(job)
    _check_target(job)


def _check_distinct(key: str, values: Iterable[Hashable], remedy: str = "") -> None:
    value, count = max(Counter(values).items(), key=lambda item: item[1], default=(None, 0))
    if count > 1:
        raise UserError(f"{key} lists {value!r} more than once.{remedy}")


def _check_synthetic(synthetic: Synthetic, sizes: tuple[int, ...]) -> None:
    _check_distinct("models", synthetic.models)
    _check_distinct("correlations", synthetic.correlations)
    axes = synthetic.models, synthetic.features, synthetic.correlations, sizes
    if (cells := math.prod(map(len, axes))) > MAX_CELLS:
        raise UserError(f"{cells:,} situations x sample sizes is past the limit of {MAX_CELLS:,}.")
    for key, count in [
        *(("sample size", n) for n in sizes),
        ("test_points", synthetic.test_points),
    ]:
        if count % 2:
            raise UserError(
                f"{key} {count} is odd, but each class gets half the points. "
                f"Use {count - 1} or {count + 1}."
            )
    features = max(synthetic.features)
    lowest = -1 / max(features - 1, 1)
    for correlation in synthetic.correlations:
        if not lowest + _CORRELATION_MARGIN < correlation < 1 - _CORRELATION_MARGIN:
            raise UserError(
                f"correlation {correlation} is impossible: between every two of {features} "
                f"features it must lie above {lowest:.4g} and below 1."
            )
    if "xor" in synthetic.models and min(synthetic.features) < 2:
        raise UserError("the xor model needs at least 2 features.")


def _check_rules(job: Job, features: int) -> None:
    _check_distinct("rules", job.rule_names, " Give each its own `name`.")
    for rule in job.rules:
        if not isinstance(rule, METHODS.get(rule.name.lower(), object)):
            raise UserError(f"the name {rule.name!r} belongs to another built-in rule.")
        for size in min(job.sample_sizes), max(job.sample_sizes):
            if objection := rule.objection(size, features):
                raise UserError(
                    f"the rule {rule.name} cannot run on {size} points with {features} features: "
                    f"{objection}."
                )


def _check_noise(job: Job) -> None:
    rule = swept_rule(job)
    if rule is None or isinstance(job.noise, str):
        return
    _check_distinct("noise", job.noise)
    for level in job.noise:
        if level * min(job.sample_sizes) > rule.max_points:
            raise UserError(
                f"noise level {level} fits no sample size: level x size is at most "
                f"{rule.max_points}, the max_points of ninn."
            )


def _check_target(job: Job) -> None:
    if job.target_rules and job.target_se is None:
        raise UserError("target_rules is given without target_se.")
    for name in job.target_rules or ():
        if name not in job.rule_names:
            raise UserError(f"target_rules names {name!r}, which is not among the job's rules.")
