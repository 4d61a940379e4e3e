"""The pages of `sparktune analyze`."""
