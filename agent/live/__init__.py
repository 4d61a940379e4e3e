"""Live studies: the study file, the checks, and the runner that drives a workload on a host."""
