"""From a TOML file to a checked job, with messages in the file's own terms."""

import difflib
import re
import tomllib
from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, get_args

import msgspec
from msgspec.structs import replace

from ninn_mpi.data.models import Model
from ninn_mpi.errors import UserError
from ninn_mpi.rules.catalog import METHODS
from ninn_mpi.rules.training_settings import Training
from ninn_mpi.study.checks import check_job
from ninn_mpi.study.job import Expression, Job, Synthetic

MAX_JOB_BYTES = 2**20

_KEYS = {
    "at the top, above every [table]": Job.__struct_fields__,
    "under [synthetic]": Synthetic.__struct_fields__,
    "under [expression]": Expression.__struct_fields__,
    "in a rule's `training` table": Training.__struct_fields__,
} | {f"in a table of the rule {name}": rule.__struct_fields__ for name, rule in METHODS.items()}
_WORDS = {"models": get_args(Model), "noise": ("all", "largest"), "selection": ("snr",)}


def shipped_folder(name: str) -> Path:
    """`jobs` or `slurm`: inside an installed package, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    return package / name if (package / name).is_dir() else package.parent / name


def find_job(name: str) -> Path:
    shipped = {path.stem: path for path in sorted(shipped_folder("jobs").glob("*.toml"))}
    if Path(name).is_file():
        return Path(name)
    if name in shipped:
        return shipped[name]
    raise UserError(f"There is no job file {name}. The shipped jobs are {', '.join(shipped)}.")


def load_job(name: str, data: Path | None, repetitions: int | None = None) -> tuple[Job, Path]:
    """The job in a file or under a shipped name, and the folder where its data paths start."""
    path = find_job(name)
    try:
        if path.stat().st_size > MAX_JOB_BYTES:
            raise UserError("a job file is at most 1 MiB. Is this another kind of file?")
        table = tomllib.loads(path.read_text(encoding="utf-8-sig"))
        if repetitions is not None:
            table["repetitions"] = repetitions
        folder = (data or path.parent).absolute()
        return parse_job(table, folder), folder
    except (OSError, UnicodeError, tomllib.TOMLDecodeError) as error:
        raise UserError(f"Cannot read {path} as TOML in UTF-8: {error}") from error
    except UserError as error:
        raise UserError(f"{path}: {error}") from error


def parse_job(table: Mapping[str, Any], folder: Path = Path()) -> Job:
    table = _lower_case(table)
    if isinstance(table.get("rules"), list):
        table["rules"] = [_rule_table(entry) for entry in table["rules"]]
    try:
        job = msgspec.convert(table, Job)
    except msgspec.ValidationError as error:
        raise UserError(_explain(str(error), table)) from error
    if job.expression and not job.expression.name:
        name = _data_name(folder / job.expression.path)
        job = replace(job, expression=replace(job.expression, name=name))
    check_job(job)
    return job


def _lower_case(value: Any, key: str = "") -> Any:
    """Keys and keywords in lower case. Paths and the user's own names keep theirs."""
    if isinstance(value, Mapping):
        lowered = {name.lower(): _lower_case(item, name.lower()) for name, item in value.items()}
        if len(lowered) < len(value):
            raise UserError(f"two of the keys {', '.join(value)} differ only in letter case.")
        return lowered
    if isinstance(value, list | tuple):
        return [_lower_case(item, key) for item in value]
    is_keyword = isinstance(value, str) and (
        key in _WORDS or (key in ("rule", "rules", "target_rules") and value.lower() in METHODS)
    )
    return value.lower() if is_keyword else value


def _rule_table(entry: Any) -> dict[str, Any]:
    table = entry if isinstance(entry, dict) else {"rule": entry}
    method = table.get("rule", table.get("name"))
    if not isinstance(method, str) or method not in METHODS:
        raise UserError(
            f"unknown rule {method!r}. {_suggest(str(method), METHODS)}"
            'A rule with settings is written {rule = "knn", name = "knn5", neighbors = 5}.'
        )
    return {"name": method, **table, "rule": method}


def _explain(problem: str, table: Mapping[str, Any]) -> str:
    what, _, location = problem.partition(" - at `$.")
    location = location.rstrip("`")
    where = f" in {location}" if location else ""
    if unknown := re.search(r"unknown field `(.*)`", what, re.DOTALL):
        key = unknown[1]
        if homes := [place for place, keys in _KEYS.items() if key in keys]:
            return f"unknown key {key!r}{where}. It belongs {' or '.join(homes)}."
        known = {name for keys in _KEYS.values() for name in keys}
        return f"unknown key {key!r}{where}. {_suggest(key, known, list_all=False)}".strip()
    if missing := re.search(r"missing required field `(.*)`", what):
        return f"the key {missing[1]!r} is missing{where}."
    value: Any = table
    for step in re.findall(r"\w+", location):
        value = value[int(step) if step.isdigit() else step]
    if "enum value" in what:
        words = _WORDS[re.findall(r"[a-z_]+", location)[-1]]
        return f"{location} cannot be {value!r}. {_suggest(value, words)}".strip()
    if "regex" in what:
        what = "Expected up to 64 letters, digits, '_', '.' or '-'"
    return f"{location} cannot be {value!r:.60}. {what.replace('`', '').replace(' | null', '')}."


def _suggest(word: str, known: Iterable[str], list_all: bool = True) -> str:
    nearest = difflib.get_close_matches(word, list(known), n=1, cutoff=0.5)
    guess = f"Did you mean {nearest[0]!r}? " if nearest else ""
    return guess + (f"The choices are {', '.join(known)}. " if list_all else "")


def _data_name(path: Path) -> str:
    stem = path.name.partition(".")[0]
    name = path.absolute().parent.name if stem.lower() == "expression" else stem
    return re.sub(r"\W+", "_", name)[:64] or "data"
