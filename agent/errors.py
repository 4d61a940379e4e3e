"""The failures a user can act on. The command line prints each as one message, without a traceback."""


class InputError(ValueError):
    """A file, flag or argument is wrong. The message gives the place and the fix."""


class FolderInUseError(RuntimeError):
    """Another live sparktune process owns the output folder."""


class BrokenTargetError(RuntimeError):
    """The machine or cluster is broken or refuses us, which is no configuration's fault."""
