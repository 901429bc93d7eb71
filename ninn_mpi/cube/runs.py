"""A cube's record of each run that wrote to it."""

from typing import Literal

import msgspec

from ninn_mpi.cube.layout import RUN_BYTES


class Run(msgspec.Struct):
    started: str
    workers: int
    hosts: int
    writer: str
    environment: dict[str, str]
    state: Literal["running", "complete", "stopped", "rejected"] = "running"
    seconds: float = 0.0
    busy_seconds: float = 0.0  # summed over the workers
    trials: int = 0
    seconds_left: float | None = None

    def encode(self) -> bytes:
        text = msgspec.json.encode(self)
        assert len(text) <= RUN_BYTES
        return text


def decode_runs(rows: list[bytes]) -> list[Run]:
    runs = []
    for row in filter(None, rows):
        try:
            runs.append(msgspec.json.decode(row, type=Run))
        except msgspec.DecodeError:
            continue  # read in the instant that rank 0 was rewriting it
    return runs
