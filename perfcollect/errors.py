"""Failures that a user can act on."""


class FormatError(ValueError):
    """A file cannot be read as what it should be. The message gives the place and the fix."""


class NoCountsError(FormatError):
    """A file is not perf's output at all."""
