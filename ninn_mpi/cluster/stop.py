"""Turns signals and a time limit into a request that is honoured between trials."""

import math
import signal
import time
from types import FrameType

_SIGNALS = (signal.SIGINT, signal.SIGTERM, signal.SIGUSR1)


class StopRequest:
    def __init__(self, time_limit: float | None = None) -> None:
        self._deadline = time.monotonic() + (time_limit or math.inf)
        self._reason: str | None = None

    def __call__(self) -> bool:
        return self.reason is not None

    @property
    def reason(self) -> str | None:
        return self._reason or ("the time limit" if time.monotonic() > self._deadline else None)

    def request(self, reason: str | None) -> None:
        self._reason = self._reason or reason

    def listen(self) -> None:
        def handle(number: int, frame: FrameType | None) -> None:
            self.request(signal.Signals(number).name)

        for number in _SIGNALS:
            signal.signal(number, handle)
            # MPI and HDF5 do not all retry a system call that a signal interrupts.
            signal.siginterrupt(number, False)


def ignore_stop_signals() -> None:
    """For the way out: Python drops its handlers as it ends, and launchers repeat signals."""
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)
