class FormatError(ValueError):
    """A file cannot be read as what it should be. The message gives the place and the fix."""
