"""Two ways for many ranks to write one cube. Neither changes any HDF5 metadata."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np
import psutil

from ninn_mpi.arrays import Array

# All writers to these share one page cache, so one sync after many writes is enough.
_LOCAL_FILE_SYSTEMS = {"ext3", "ext4", "xfs", "btrfs", "zfs", "tmpfs", "overlay", "apfs"}


class Address(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Writer(Protocol):
    def write(self, name: str, corner: tuple[int, ...], values: Array) -> None:
        """Write `values[0]` at the index `corner`, and the others after it on that last axis."""

    def sync(self) -> None:
        """Return once everything written is on disk."""

    def close(self) -> None: ...


def find_addresses(file: Any, names: Iterable[str]) -> dict[str, Address] | None:
    """Where the datasets of an h5py file lie. None if one is chunked, as after `h5repack`."""
    datasets = {name: file[name] for name in names}
    addresses = {name: Address(d.id.get_offset(), d.shape, d.dtype) for name, d in datasets.items()}
    return None if any(address.offset is None for address in addresses.values()) else addresses


def file_system_of(path: Path) -> str:
    """Its type as this node sees it, such as ext4 or nfs4."""
    mounts = [m for m in psutil.disk_partitions(all=True) if path.is_relative_to(m.mountpoint)]
    nearest = max(reversed(mounts), key=lambda mount: len(mount.mountpoint), default=None)
    return str(nearest.fstype) if nearest else ""


class DirectWriter:
    """Writes at the datasets' offsets, with no HDF5 library involved."""

    def __init__(self, path: Path, addresses: dict[str, Address], shared: bool = True) -> None:
        self._addresses = addresses
        # Without O_DSYNC, an NFS client writes whole pages over its neighbours' values.
        self._writes_through = shared and file_system_of(path) not in _LOCAL_FILE_SYSTEMS
        self._descriptor = os.open(path, os.O_WRONLY | (os.O_DSYNC if self._writes_through else 0))

    def write(self, name: str, corner: tuple[int, ...], values: Array) -> None:
        if not values.size:
            return
        offset, shape, dtype = self._addresses[name]
        axes = len(corner)
        if corner[-1] + len(values) > shape[axes - 1] or values.shape[1:] != shape[axes:]:
            raise IndexError(f"{values.shape} values at {corner} do not fit {name} {shape}")
        first = int(np.ravel_multi_index(corner, shape[:axes])) * math.prod(shape[axes:])
        position = offset + first * dtype.itemsize
        data = np.ascontiguousarray(values, dtype).reshape(-1).view("u1").data
        while data:
            written = os.pwrite(self._descriptor, data, position)
            data, position = data[written:], position + written

    def sync(self) -> None:
        if not self._writes_through:
            os.fsync(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)


class ParallelWriter:
    """Independent writes through parallel HDF5. Opening and closing are collective."""

    def __init__(self, path: Path, names: Iterable[str], communicator: Any) -> None:
        import h5py
        from mpi4py import MPI

        self._file = h5py.File(path, "r+", driver="mpio", comm=communicator or MPI.COMM_SELF)
        self._datasets = {name: self._file[name] for name in names}
        # HDF5's own flush is collective, so one rank syncs through a descriptor of its own.
        self._descriptor = os.open(path, os.O_WRONLY)

    def write(self, name: str, corner: tuple[int, ...], values: Array) -> None:
        self._datasets[name][(*corner[:-1], slice(corner[-1], corner[-1] + len(values)))] = values

    def sync(self) -> None:
        os.fsync(self._descriptor)

    def close(self) -> None:
        os.close(self._descriptor)
        self._file.close()


class Target(NamedTuple):
    """All that a rank needs to write to a file."""

    path: Path
    addresses: dict[str, Address]
    writer: str  # "mpio" or "direct"

    def open(self, communicator: Any = None) -> Writer:
        if self.writer == "mpio":
            return ParallelWriter(self.path, self.addresses, communicator)
        return DirectWriter(self.path, self.addresses)
