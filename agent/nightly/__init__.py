"""Retuning night after night: drift, promotion and rollback."""
