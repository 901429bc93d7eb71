"""Two ways for many ranks to write one cube. Neither changes any HDF5 metadata."""

import math
import os
from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple, Protocol

import numpy as np

from ninn_mpi.arrays import Array


class Address(NamedTuple):
    offset: int
    shape: tuple[int, ...]
    dtype: np.dtype[Any]


class Writer(Protocol):
    def write(self, name: str, corner: tuple[int, ...], values: Array) -> None:
        """Write a vector along the dataset's last axis, starting at the index `corner`."""

    def sync(self) -> None:
        """Return once everything written is on disk."""

    def close(self) -> None: ...


def find_addresses(file: Any, names: Iterable[str]) -> dict[str, Address] | None:
    """Where the datasets of an h5py file lie. None if one is chunked, as after `h5repack`."""
    datasets = {name: file[name] for name in names if file[name].size}
    addresses = {name: Address(d.id.get_offset(), d.shape, d.dtype) for name, d in datasets.items()}
    return None if any(address.offset is None for address in addresses.values()) else addresses


class DirectWriter:
    """Writes at the datasets' offsets, with no HDF5 library involved."""

    def __init__(self, path: Path, addresses: dict[str, Address], shared: bool = True) -> None:
        self._addresses = addresses
        self._shared = shared
        # Without O_DSYNC, an NFS client writes whole pages over its neighbours' values.
        self._descriptor = os.open(path, os.O_WRONLY | (os.O_DSYNC if shared else 0))

    def write(self, name: str, corner: tuple[int, ...], values: Array) -> None:
        """A block of several axes may be written too, if it is contiguous in the dataset."""
        if not values.size:
            return
        offset, shape, dtype = self._addresses[name]
        first = int(np.ravel_multi_index(corner, shape))
        room = math.prod(shape[-values.ndim :])
        if (
            first % room + values.size > room
            or values.shape[1:] != shape[len(shape) + 1 - values.ndim :]
        ):
            raise IndexError(f"{values.shape} values at {corner} do not fit {name} {shape}")
        position = offset + first * dtype.itemsize
        data = np.ascontiguousarray(values, dtype).reshape(-1).view("u1").data
        while data:
            written = os.pwrite(self._descriptor, data, position)
            data, position = data[written:], position + written

    def sync(self) -> None:
        if not self._shared:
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
