"""What mpirun or srun says about this process, and starting mpiexec ourselves."""

import os
import shutil
import sysconfig

from ninn_mpi.errors import UserError

# Each launcher's size, rank and rank on its node. Slurm is last: an mpirun inside a Slurm job
# starts its helpers through srun, whose variables then count those and not the ranks.
_VARIABLES = (
    ("OMPI_COMM_WORLD_SIZE", "OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_LOCAL_RANK"),
    ("PMI_SIZE", "PMI_RANK", "MPI_LOCALRANKID"),
    ("SLURM_STEP_NUM_TASKS", "SLURM_PROCID", "SLURM_LOCALID"),
)


def _launched(column: int, default: int) -> int:
    values = (os.environ.get(names[column]) for names in _VARIABLES if names[0] in os.environ)
    return int(next(filter(None, values), default))


def launched_size() -> int:
    return _launched(0, 1)


def launched_rank() -> int:
    return _launched(1, 0)


def launched_local_rank() -> int:
    return _launched(2, 0)


def is_launched() -> bool:
    return launched_size() > 1 or "PMIX_RANK" in os.environ


def find_mpiexec() -> str:
    """The one beside this Python first: it belongs to the MPI that mpi4py will load."""
    path = os.pathsep.join([sysconfig.get_path("scripts"), os.environ.get("PATH", "")])
    if found := shutil.which("mpiexec", path=path):
        return found
    raise UserError("There is no mpiexec. Load your site's MPI, or run `pip install mpich`.")


def output_is_terminal() -> bool:
    """Whether standard error ends at a terminal, also through the pipe of a local launcher."""
    import psutil

    if not is_launched():
        return os.isatty(2)
    launchers = ("mpiexec", "mpirun", "prterun")
    ancestors = (p for p in psutil.Process().parents() if p.name().startswith(launchers))
    launcher = next(ancestors, None)
    return launcher is not None and os.path.realpath(f"/proc/{launcher.pid}/fd/2").startswith(
        ("/dev/pts/", "/dev/tty")
    )
