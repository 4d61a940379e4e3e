"""Runs one workload with one configuration, somewhere: see `hibench.hosts` and `hibench.workloads`."""
