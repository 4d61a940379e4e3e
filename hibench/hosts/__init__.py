"""Machines that run scripts, copy files and keep detached jobs."""

from hibench.hosts.base import Completed, Host
from hibench.hosts.folder import work_folder
from hibench.hosts.job import Ending, Job, Progress
from hibench.hosts.local import LocalHost

__all__ = ["Completed", "Ending", "Host", "Job", "LocalHost", "Progress", "work_folder"]
