"""Which exceptions users see as a message, and which end a run."""


class UserError(Exception):
    """Something the user can put right. The message names the cause and the remedy."""


# The sample is not to blame for these: they end the run, and leave the trial pending.
ENVIRONMENT_ERRORS = (MemoryError, OSError, ImportError, RuntimeError)
