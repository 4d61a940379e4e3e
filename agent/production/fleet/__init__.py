"""Tuning every job of a fleet from one line.

root       what lies under the fleet's folder beside the jobs' states
policy     who takes part, and on which terms
past       a new job's earlier event logs, as its first runs
steps      the two steps of a run, with the fleet's say in each
summary    each job's part of the statement
statement  all of those together
drop_in    a spark-submit that goes through sparktune
"""
