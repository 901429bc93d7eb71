"""One core for a benchmark, and what its figures depend on."""

import os

from ninn_mpi.cluster.environment import configure_process, describe_environment


def use_one_core():
    """Call before NumPy or JAX is imported."""
    configure_process()
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, {max(os.sched_getaffinity(0))})


def describe_machine():
    """Includes the BLAS kernels: AVX2 ones on an AVX-512 core would flatter our trainer."""
    import scipy.linalg  # noqa: F401  (loads its BLAS)
    from threadpoolctl import threadpool_info

    kernels = {f"{pool['internal_api']} {pool.get('architecture')}" for pool in threadpool_info()}
    facts = describe_environment() | {"blas": " and ".join(sorted(kernels))}
    return ", ".join(f"{name} {value}" for name, value in facts.items())
