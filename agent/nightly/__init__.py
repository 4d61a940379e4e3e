"""Retuning night after night: promotion, rollback, and the schedules that start it."""
