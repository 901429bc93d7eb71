"""Opens a file on all workers, and finds out first whether the file system can take that."""

from collections.abc import Callable
from pathlib import Path

from ninn_mpi.cluster.world import World
from ninn_mpi.cube.probe import create_probe, lost_writes, write_probe
from ninn_mpi.cube.writers import Target, Writer
from ninn_mpi.errors import UserError


def open_on_workers(world: World, target: Target) -> Writer | None:
    """Collective. A rank that is no worker gets None."""

    def look() -> None:
        if not target.path.exists():
            raise UserError(
                f"Rank {world.rank} cannot see rank 0's file {target.path}. Put the cube on a file "
                "system that all nodes share."
            )

    world.from_all(look)
    writer = target.open(world.worker_communicator) if world.is_worker else None
    world.from_all(lambda: None)
    return writer


def close_on_workers(world: World, writer: Writer | None) -> None:
    """Collective. Closing in parallel spins until all have come, so they first meet asleep."""
    world.from_all(lambda: None)
    world.from_all(writer.close if writer else lambda: None)


def check_neighbouring_writes(world: World, scratch: Callable[[], Path], writer_kind: str) -> None:
    """Collective. Only rank 0 calls `scratch`, for a path in the cube's folder."""
    probe = world.from_root(lambda: create_probe(scratch(), world.workers, writer_kind))
    writer = open_on_workers(world, probe)
    if writer:
        write_probe(writer, world.worker_communicator.rank, world.workers)
    close_on_workers(world, writer)

    def read_back() -> None:
        if lost := lost_writes(probe.path):
            raise UserError(
                f"The file system of {probe.path.parents[1]} lost {lost} test values that ranks "
                f"wrote side by side with the {writer_kind} writer, so no trial was run. Use "
                "another folder or --writer, or run shards on one node each and merge them."
            )

    world.from_root(read_back)
