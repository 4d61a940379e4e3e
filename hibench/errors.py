"""Failures that are not the configuration's fault. A bad configuration is an `Outcome`, never raised."""


class WorkloadError(ValueError):
    """The workload is described wrongly. The message gives the place and the fix."""


class TargetError(RuntimeError):
    """The target is broken or refuses us. The message gives the cause and the fix."""
