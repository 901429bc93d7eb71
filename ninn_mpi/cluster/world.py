"""The processes of a run: one alone, or MPI ranks that wait for each other without spinning."""

import socket
import sys
import time
import traceback
from collections.abc import Callable, Iterator, Set
from concurrent.futures import Executor, ThreadPoolExecutor
from contextlib import contextmanager
from typing import Any, TypeVar, cast

from ninn_mpi.cluster.launcher import is_launched, launched_local_rank, launched_rank, launched_size
from ninn_mpi.errors import UserError

T = TypeVar("T")

_LONGEST_NAP = 0.01


class SharedError(UserError):
    """Raised on every rank at once, so all can end in order and rank 0 alone reports it."""


class World:
    """One process, which both hands out the work and does it."""

    rank = 0
    workers = 1
    is_worker = True
    worker_communicator: Any = None

    def from_root(self, action: Callable[[], T]) -> T:
        """Run `action` on rank 0, and give every rank its result or its UserError."""
        return action()

    def from_all(self, action: Callable[[], T]) -> list[T]:
        """Run `action` on every rank. Rank 0 gets the results; all raise the first UserError."""
        return [action()]

    def among_all(self, action: Callable[[], T]) -> list[T]:
        """As `from_all`, but every rank gets the results."""
        gathered = self.from_all(action)
        return self.from_root(lambda: gathered)

    def set_aside(self, ranks: Set[int]) -> None:
        """Collective. These ranks are no workers any more: they get no units and do not write."""

    @contextmanager
    def executor(self) -> Iterator[Executor | None]:
        """On rank 0, the workers. The other ranks serve until it is done, and get None."""
        with ThreadPoolExecutor(1) as executor:
            yield executor

    @contextmanager
    def abort_on_error(self) -> Iterator[None]:
        """End all ranks if this one fails, since the others would wait for it for ever."""
        yield


class MpiWorld(World):
    def __init__(self, communicator: Any) -> None:
        self._communicator = communicator
        self.rank = communicator.rank
        self._choose_workers(frozenset())

    def set_aside(self, ranks: Set[int]) -> None:
        self._meet()
        self._choose_workers(ranks)

    def _choose_workers(self, aside: Set[int]) -> None:
        everyone, self._is_aside = self._communicator, self.rank in aside
        self.workers = everyone.size - 1 - len(aside)
        self.is_worker = self.rank > 0 and not self._is_aside
        self.worker_communicator = everyone.Split(int(self.is_worker), self.rank)
        self._scheduled = everyone.Split(int(self._is_aside), self.rank) if aside else everyone

    def from_root(self, action: Callable[[], T]) -> T:
        outcome = _attempt(action) if self.rank == 0 else None
        self._meet()
        outcome = self._communicator.bcast(outcome)
        if isinstance(outcome, SharedError):
            raise outcome
        return cast(T, outcome)

    def from_all(self, action: Callable[[], T]) -> list[T]:
        outcome = _attempt(action)
        self._meet()
        outcomes = self._communicator.gather(outcome) or []
        errors = (outcome for outcome in outcomes if isinstance(outcome, SharedError))
        if error := self._communicator.bcast(next(errors, None)):
            raise error
        return outcomes

    @contextmanager
    def executor(self) -> Iterator[Executor | None]:
        from mpi4py.futures import MPICommExecutor

        self._meet()
        if self._is_aside:
            yield None
            return
        with MPICommExecutor(self._scheduled) as executor, self.abort_on_error():
            yield cast(Executor | None, executor)

    @contextmanager
    def abort_on_error(self) -> Iterator[None]:
        try:
            yield
        except SharedError:
            raise
        except BaseException as error:
            expected = isinstance(error, UserError)
            report_failure(self.rank, str(error) if expected else traceback.format_exc())
            time.sleep(0.2)  # lets the launcher pass the message on before it kills us
            self._communicator.Abort(2 if expected else 1)

    def _meet(self) -> None:
        """A barrier that sleeps. A blocking MPI call spins a core and holds off signals."""
        request, nap = self._communicator.Ibarrier(), 1e-4
        while not request.Test():
            time.sleep(nap)
            nap = min(2 * nap, _LONGEST_NAP)


def _attempt(action: Callable[[], T]) -> T | SharedError:
    try:
        return action()
    except UserError as error:
        return SharedError(str(error))


def report_failure(rank: int, message: str) -> None:
    sys.stderr.write(f"Error on rank {rank}, host {socket.gethostname()}: {message.strip()}\n")
    sys.stderr.flush()


def join_world() -> World:
    """No MPI library is touched unless a launcher started this process."""
    if not is_launched():
        return World()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        # This may be so on one node alone, so each node speaks for itself.
        if launched_local_rank() == 0:
            reason = str(error).partition("\n")[0]
            remedy = "Load your site's MPI module, or run `pip install mpich`."
            report_failure(launched_rank(), f"mpi4py cannot start: {reason}. {remedy}")
        time.sleep(1)
        raise SystemExit(2) from error
    size = MPI.COMM_WORLD.size
    if size < launched_size():
        library = MPI.Get_library_version().partition("\n")[0].split(",")[0]
        raise UserError(
            f"The launcher started {launched_size()} processes, but each sees an MPI world of "
            f"{size}: it does not match the MPI that mpi4py loaded ({' '.join(library.split())}). "
            "Use that MPI's own mpirun, or `srun --mpi=pmi2` for MPICH and `srun --mpi=pmix` for "
            "Open MPI. In a shell from `srun --pty`, use mpirun."
        )
    return MpiWorld(MPI.COMM_WORLD) if size > 1 else World()
