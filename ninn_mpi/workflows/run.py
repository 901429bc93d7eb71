"""`ninn run` as every rank goes through it. What rank 0 does alone is in `coordinator`."""

import socket
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

from ninn_mpi.cluster.environment import describe_environment, select_gpu
from ninn_mpi.cluster.stop import StopRequest
from ninn_mpi.cluster.storage import check_neighbouring_writes, close_on_workers, open_on_workers
from ninn_mpi.cluster.worker import Worker
from ninn_mpi.cluster.world import World
from ninn_mpi.errors import UserError
from ninn_mpi.rules.catalog import NUMERICS_VERSION
from ninn_mpi.study.grid import WHOLE, Shard
from ninn_mpi.study.trial import Study
from ninn_mpi.study.users_code import load_users_code


class RunOptions(NamedTuple):
    job: str
    out: Path
    data: Path | None = None
    repetitions: int | None = None
    shard: Shard = WHOLE
    redo: tuple[str, ...] = ()
    writer: str = "auto"
    device: str = "cpu"


class WorkerInfo(NamedTuple):
    host: str
    numerics_version: int
    environment: dict[str, str]


def run_job(options: RunOptions, world: World, stop: StopRequest) -> None:
    workers = _introduce_workers(world, options.device)
    with ExitStack() as resources:
        if world.rank == 0:
            from ninn_mpi.workflows.coordinator import Coordinator  # workers need none of h5py

            coordinator = Coordinator(options, workers, stop, resources)
        study = world.from_root(lambda: coordinator.load())
        world.from_all(lambda: _load_users_code(study, world.rank))
        target = world.from_root(lambda: coordinator.prepare(study))
        if world.workers > 1:
            check_neighbouring_writes(
                world, lambda: coordinator.claim.scratch_file("probe"), target.writer
            )
        writer = open_on_workers(world, target)
        if writer:
            Worker.current = Worker(world, study, writer, stop)
        with world.executor() as executor:
            if executor:
                coordinator.drive(executor)
        close_on_workers(world, writer)
        world.from_root(lambda: coordinator.finish())


def _load_users_code(study: Study, rank: int) -> None:
    where = f"On rank {rank}, host {socket.gethostname()}"
    try:
        checksums = load_users_code(study.grid.job, study.code_folders)
    except UserError as error:
        raise UserError(f"{where}: {error}") from error
    for key, checksum in checksums.items():
        if checksum != study.checksums[key]:
            raise UserError(f"{where}, the source of the {key} is not the one that rank 0 has.")


def _introduce_workers(world: World, device: str) -> list[WorkerInfo]:
    """Rank 0 gets every worker's description. A GPU is chosen by the worker's place on its node."""
    host, local_worker = socket.gethostname(), 0
    if device == "gpu":
        gathered = world.from_all(lambda: host if world.is_worker else None)
        local_worker = world.from_root(lambda: gathered)[: world.rank].count(host)

    def introduce() -> WorkerInfo | None:
        if not world.is_worker:
            return None
        model = select_gpu(local_worker) if device == "gpu" else "cpu"
        return WorkerInfo(host, NUMERICS_VERSION, describe_environment(model))

    return [info for info in world.from_all(introduce) if info]
