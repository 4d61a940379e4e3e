"""Events in the shape that Spark writes them. Times are in milliseconds from the application's start."""

import json

EPOCH = 1_700_000_000_000


def event(kind, fields):
    return {"Event": f"SparkListener{kind}", **fields}


def opening(properties=None, name="etl"):
    return [
        event("LogStart", {"Spark Version": "4.0.0"}),
        event("EnvironmentUpdate", {"Spark Properties": properties or {}}),
        event("ApplicationStart", {"App Name": name, "App ID": "app-1", "Timestamp": EPOCH}),
    ]


def closing(at, exit_code=0):
    return event("ApplicationEnd", {"Timestamp": EPOCH + at, "ExitCode": exit_code})


def executor(name, at, cores):
    fields = {"Timestamp": EPOCH + at, "Executor ID": name, "Executor Info": {"Total Cores": cores}}
    return event("ExecutorAdded", fields)


def executor_gone(name, at):
    return event("ExecutorRemoved", {"Timestamp": EPOCH + at, "Executor ID": name})


def task(start, end, *, stage=0, reason="Success", heap=0, metrics=None, accumulables=()):
    info = {"Launch Time": EPOCH + start, "Finish Time": EPOCH + end, "Accumulables": list(accumulables)}
    fields = {
        "Stage ID": stage,
        "Stage Attempt ID": 0,
        "Task End Reason": {"Reason": reason},
        "Task Info": info,
        "Task Executor Metrics": {"JVMHeapMemory": heap},
        "Task Metrics": {"Executor Run Time": end - start, **(metrics or {})},
    }
    return event("TaskEnd", fields)


def stage(number, start, end, tasks):
    info = {
        "Stage ID": number,
        "Stage Attempt ID": 0,
        "Stage Name": f"stage {number}",
        "Number of Tasks": tasks,
        "Submission Time": EPOCH + start,
        "Completion Time": EPOCH + end,
    }
    return event("StageCompleted", {"Stage Info": info})


def job_end(failure=None):
    failed = {"Result": "JobFailed", "Exception": {"Message": failure}}
    return event("JobEnd", {"Job Result": failed if failure else {"Result": "JobSucceeded"}})


def query(number, nodes, kind="SQLExecutionStart", **fields):
    plan = {"nodeName": "Project", "children": [{"nodeName": node} for node in nodes]}
    kind = f"org.apache.spark.sql.execution.ui.SparkListener{kind}"
    return {"Event": kind, "executionId": number, "sparkPlanInfo": plan, **fields}


def as_text(events):
    return "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
