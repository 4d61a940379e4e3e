import re

import pytest

from sparkbasics.failures import (
    OUT_OF_CONTAINER_MEMORY,
    OUT_OF_HEAP,
    explain,
    failed_quietly,
    gave_up_on_a_job,
    root_cause,
)

START = "26/03/01 10:00:00 INFO SparkContext: Running Spark version 4.0.1\n"
SHUTDOWN = """\
26/03/01 10:00:09 WARN Executor: Issue communicating with driver in heartbeater
java.util.concurrent.RejectedExecutionException: shutting down
Caused by: java.lang.InterruptedException
26/03/01 10:00:09 INFO ShutdownHookManager: Shutdown hook called
"""
TRACEBACK = 'Traceback (most recent call last):\n  File "job.py", line 3, in <module>\n    run()\n'
FROM_JVM = f"{TRACEBACK}py4j.protocol.Py4JJavaError: An error occurred while calling o5.count.\n"
ABORTED = "org.apache.spark.SparkException: Job aborted due to stage failure: Task 0 failed 4 times"
UNCAUGHT = 'Exception in thread "main" java.io.IOException: Failed to connect\n'
LOST_CONTAINER = f"WARN Container from a bad node\nLast 4096 bytes of stderr :\n{START}{UNCAUGHT}\n.\n"

CAUSES = {
    "The JVM crashed in native code, with SIGSEGV": (
        "# A fatal error has been detected by the Java Runtime Environment:\n#\n"
        f"#  SIGSEGV (0xb) at pc=0x00007f, pid=7, tid=9\n{TRACEBACK}ConnectionRefusedError: [Errno 111]\n"
    ),
    "hibench.jobs.checks.WrongAnswer: 3 rows": f"{TRACEBACK}hibench.jobs.checks.WrongAnswer: 3 rows\n",
    "KeyError: 7": f"{FROM_JVM}: {ABORTED}: PythonException: {TRACEBACK}KeyError: 7\n",
    "ValueError: inner": (
        f"{TRACEBACK}pyspark.errors.exceptions.captured.PythonException: \n  An exception was thrown\n"
        '  Traceback (most recent call last):\n    File "job.py", line 1\n  ValueError: inner\n'
    ),
    "IllegalArgumentException: No codec lz5": (
        f"{TRACEBACK}pyspark.errors.exceptions.captured.IllegalArgumentException: No codec lz5\n"
    ),
    "java.io.IOException: No space left": (
        f"{FROM_JVM}: {ABORTED}\n\tat a.B.c(B.scala:1)\nCaused by: java.io.IOException: No space left\n"
    ),
    "A Python worker crashed, most often because it was killed for using too much memory": (
        f"{FROM_JVM}: {ABORTED}: Python worker exited unexpectedly (crashed)\n"
        "Caused by: java.io.EOFException\n"
    ),
    "java.lang.IllegalStateException: no input": (
        'Exception in thread "main" java.lang.IllegalStateException: no input\n\tat Etl.main\n'
    ),
    "Out of memory: java.lang.OutOfMemoryError: Java heap space": (
        f"java.lang.OutOfMemoryError: Java heap space\n{TRACEBACK}ConnectionRefusedError: [Errno 111]\n"
    ),
    "Out of memory: an executor ended (exited with code 52)": (
        f"{FROM_JVM}: {ABORTED}: ExecutorLostFailure Reason: Command exited with code 52\n"
    ),
    "Queue root.etl does not exist": (
        "\t diagnostics: N/A\nERROR Client: Application diagnostics message: Queue root.etl does not exist\n"
        'Exception in thread "main" org.apache.spark.SparkException: a finished with failed status\n'
    ),
    "Error: Failed to load class acme.Etl.": "Error: Failed to load class acme.Etl.\n",
    "Error occurred during initialization of VM Multiple garbage collectors selected": (
        "Error occurred during initialization of VM\nMultiple garbage collectors selected\n"
    ),
}


@pytest.mark.parametrize("cause", CAUSES)
def test_the_root_cause_is_told_from_what_surrounds_it(cause):
    assert root_cause(START + CAUSES[cause] + SHUTDOWN) == cause


def test_an_error_that_hdfs_passes_on_keeps_its_message():
    cause = "org.apache.hadoop.ipc.RemoteException(java.io.IOException): No space left for /out/part-0"
    assert root_cause(f'Exception in thread "main" java.io.IOException: Abort\nCaused by: {cause}\n') == cause


def test_a_long_cause_is_cut_between_words():
    cause = root_cause("Error: " + "password=hunter-two " * 500)
    assert len(cause) <= 400
    assert cause.endswith(" password=hunter-two ...")


def test_chatter_is_not_given_as_a_cause():
    assert explain(START, 137).startswith("Exit code 137: killed")


@pytest.mark.parametrize(
    ("line", "failed"),
    [
        ("INFO ClientEndpoint: State of driver driver-1-0 is FAILED, exiting spark-submit JVM.", True),
        ("INFO ClientEndpoint: State of driver driver-1-0 is FINISHED, exiting spark-submit JVM.", False),
        ("\t final status: KILLED", True),
        ("\t final status: UNDEFINED", False),
        (UNCAUGHT, True),
        (f"{LOST_CONTAINER}{SHUTDOWN}", False),
        (f"{LOST_CONTAINER}{UNCAUGHT}", True),
        (f"Last 4096 bytes of stderr :\n{UNCAUGHT}\t final status: FAILED", True),
        (f"WARN TaskSetManager: Lost task 0.0: {TRACEBACK}OSError: tried again, and worked", False),
    ],
)
def test_only_a_sure_sign_overrules_exit_code_0(line, failed):
    assert failed_quietly(START + line) == failed


def test_a_program_may_recover_from_a_failed_job():
    aborted = "ERROR TaskSetManager: Task 0 in stage 1.0 failed 4 times; aborting job\n"
    assert gave_up_on_a_job(aborted)
    assert not gave_up_on_a_job(aborted + "INFO DAGScheduler: Job 2 finished: count at job.py:9\n")


@pytest.mark.parametrize(
    ("message", "lack"),
    [
        ("java.lang.OutOfMemoryError: Java heap space", OUT_OF_HEAP),
        ("Container from a bad node. Exit status: 52.", OUT_OF_HEAP),
        ("The executor with id 3 exited with exit code 52(JVM OOM).", OUT_OF_HEAP),
        ("java.lang.OutOfMemoryError: Direct buffer memory", OUT_OF_CONTAINER_MEMORY),
        ("Container killed by YARN for exceeding physical memory limits.", OUT_OF_CONTAINER_MEMORY),
        ("is running beyond physical memory limits.", OUT_OF_CONTAINER_MEMORY),
        ("is running 4096B beyond the 'PHYSICAL' memory limit.", OUT_OF_CONTAINER_MEMORY),
        ("termination reason: OOMKilled", OUT_OF_CONTAINER_MEMORY),
    ],
)
def test_a_lack_of_memory_is_explained_as_one_and_has_one_cure(message, lack):
    assert root_cause(START + message).startswith("Out of memory")
    assert [each for each in (OUT_OF_HEAP, OUT_OF_CONTAINER_MEMORY) if re.search(each, message)] == [lack]


@pytest.mark.parametrize(
    ("reason", "is_out_of_heap"),
    [
        ("Exit status: 143. Diagnostics: Container exited with code 143.\nKilled by external signal", True),
        ("Exit status: -102. Diagnostics: Container preempted by scheduler. Exit code is 143", False),
    ],
)
def test_an_executor_that_ended_itself_on_yarn_ran_out_of_heap(reason, is_out_of_heap):
    assert bool(re.search(OUT_OF_HEAP, reason)) == is_out_of_heap
