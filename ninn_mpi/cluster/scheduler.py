"""Rank 0's loop: hand out a unit whenever a worker comes free."""

from collections.abc import Callable
from concurrent.futures import Executor, Future
from queue import Empty, SimpleQueue

from ninn_mpi.cluster.stop import StopRequest
from ninn_mpi.cluster.worker import Report, run_on_this_worker
from ninn_mpi.study.plan import Plan

_TICK_SECONDS = 0.5


def schedule(
    plan: Plan,
    executor: Executor,
    workers: int,
    stop: StopRequest,
    on_report: Callable[[Report], None],
    on_tick: Callable[[], None],
) -> None:
    """Returns when the plan is done or, after a stop, when every unit in flight is back."""
    finished: SimpleQueue[Future[Report]] = SimpleQueue()
    in_flight = 0
    try:
        while True:
            on_tick()
            while in_flight < workers and not stop() and (unit := plan.next_unit()):
                executor.submit(run_on_this_worker, unit).add_done_callback(finished.put)
                in_flight += 1
            if not in_flight:
                return
            try:
                report = finished.get(timeout=_TICK_SECONDS).result()
            except Empty:
                continue
            in_flight -= 1
            stop.request(report.stop_reason)  # a signal may reach one worker alone
            for receipt in report.receipts:
                plan.complete(receipt.unit, receipt.errors)
            on_report(report)
    except BaseException:
        stop.request("an error")
        raise
