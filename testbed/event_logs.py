"""Events in the shape that Spark writes them. Times are in milliseconds from the application's start."""

import json
import re

EPOCH = 1_700_000_000_000
_MOMENT = re.compile(r"(?<=:)1700\d{9}(?=[,}])")


def event(kind, fields):
    return {"Event": f"SparkListener{kind}", **fields}


def opening(properties=None, name="etl", *, command=None, attempt=None):
    system = {"System Properties": {"sun.java.command": command}} if command else {}
    start = {"App Name": name, "App ID": "app-1", "Timestamp": EPOCH}
    return [
        event("LogStart", {"Spark Version": "4.0.0"}),
        event("EnvironmentUpdate", {"Spark Properties": properties or {}, **system}),
        event("ApplicationStart", start | ({"App Attempt ID": attempt} if attempt else {})),
    ]


def closing(at, exit_code=0):
    return event("ApplicationEnd", {"Timestamp": EPOCH + at, "ExitCode": exit_code})


def driver_registered(at):
    return event(
        "BlockManagerAdded", {"Block Manager ID": {"Executor ID": "driver"}, "Timestamp": EPOCH + at}
    )


def executor(name, at, cores):
    fields = {"Timestamp": EPOCH + at, "Executor ID": name, "Executor Info": {"Total Cores": cores}}
    return event("ExecutorAdded", fields)


def executor_gone(name, at, reason=""):
    return event("ExecutorRemoved", {"Timestamp": EPOCH + at, "Executor ID": name, "Removed Reason": reason})


def task(start, end, *, stage=0, reason="Success", heap=0, metrics=None, accumulables=(), on="1"):
    info = {"Launch Time": EPOCH + start, "Finish Time": EPOCH + end, "Accumulables": list(accumulables)}
    fields = {
        "Stage ID": stage,
        "Stage Attempt ID": 0,
        "Task End Reason": {"Reason": reason},
        "Task Info": info | {"Executor ID": on},
        "Task Executor Metrics": {"JVMHeapMemory": heap},
        "Task Metrics": {"Executor Run Time": end - start, **(metrics or {})},
    }
    return event("TaskEnd", fields)


def rdd(number, *parents, name="MapPartitionsRDD", cached=False):
    level = {"Use Memory": cached, "Use Disk": False}
    return {"RDD ID": number, "Name": name, "Parent IDs": parents, "Storage Level": level}


def stage(number, start, end, tasks, *, name=None, rdds=(), parents=(), accumulators=None):
    info = {
        "Stage ID": number,
        "Stage Attempt ID": 0,
        "Stage Name": name or f"stage {number}",
        "Number of Tasks": tasks,
        "Submission Time": EPOCH + start,
        "Completion Time": EPOCH + end,
        "RDD Info": rdds,
        "Parent IDs": parents,
        "Accumulables": [{"ID": key, "Value": str(value)} for key, value in (accumulators or {}).items()],
    }
    return event("StageCompleted", {"Stage Info": info})


def job_start(number, *, at=0, stages=(), query=None, description=None):
    given = {"spark.sql.execution.id": query, "spark.job.description": description}
    properties = {key: str(value) for key, value in given.items() if value is not None}
    fields = {"Job ID": number, "Submission Time": EPOCH + at, "Stage IDs": stages, "Properties": properties}
    return event("JobStart", fields)


def job_end(failure=None, *, number=0, at=0):
    failed = {"Result": "JobFailed", "Exception": {"Message": failure}}
    result = failed if failure else {"Result": "JobSucceeded"}
    return event("JobEnd", {"Job ID": number, "Completion Time": EPOCH + at, "Job Result": result})


def query(number, nodes, kind="SQLExecutionStart", **fields):
    plan = {"nodeName": "Project", "children": [{"nodeName": node} for node in nodes]}
    return sql_event(kind, executionId=number, **{"sparkPlanInfo": plan} | fields)


def query_end(number, error="", *, at=0):
    """`error` None is how Spark before 3.4 ends every query."""
    said = {} if error is None else {"errorMessage": error}
    return sql_event("SQLExecutionEnd", executionId=number, time=EPOCH + at, **said)


def sql_event(kind, **fields):
    return {"Event": f"org.apache.spark.sql.execution.ui.SparkListener{kind}", **fields}


def node(name, line, *children, metrics=None):
    listed = [
        {"name": key, "accumulatorId": value, "metricType": "size"} for key, value in (metrics or {}).items()
    ]
    return {"nodeName": name, "simpleString": line, "children": children, "metrics": listed}


def as_text(events, started_at=None):
    """`started_at`, in seconds since 1970, moves the whole run there."""
    text = "".join(json.dumps(event, separators=(",", ":")) + "\n" for event in events)
    if started_at is None:
        return text
    return _MOMENT.sub(lambda found: str(int(found[0]) - EPOCH + round(1000 * started_at)), text)


def finished_query(name, line, number=1):
    """The events of a query whose plan is one node."""
    return [query(number, [], sparkPlanInfo=node(name, f"{name} {line}"), time=EPOCH), query_end(number)]
