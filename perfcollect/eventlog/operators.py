"""What one node of a physical plan says about itself."""

from __future__ import annotations

import re
import sys
from functools import lru_cache
from typing import NamedTuple

from perfcollect.eventlog.events import PlanNode
from perfcollect.eventlog.literals import key_without_literals, name_without_arguments, shortened
from perfcollect.eventlog.records import SaveMode
from perfcollect.eventlog.scan_columns import scan_columns
from perfcollect.eventlog.write_nodes import WRITE_NODES, arguments_in, describe_write
from sparkbasics.engines import engine_of

MAX_KEYS = 8
MAX_LINE_CHARACTERS, MAX_NAME_CHARACTERS = 4000, 300

_VENDOR = re.compile(r"^(Comet|Gpu|Photon|Velox|Gluten|CH|Native|Auron|Columnar(?!ToRow))+(?=[A-Z])")
_SUFFIX = re.compile(r"(Exec)?(Transformer)?$")
_KINDS = {
    "Write": WRITE_NODES,
    "Scan": r"(File(Source)?|Batch|MicroBatch|HiveTable|Parquet|RowDataSource)?Scan",
    "Exchange": r"(Shuffle)?Exchange(Sink)?",
    "AQEShuffleRead": r"CustomShuffleReader",
    "ShuffledHashJoin": r"(Shuffled(Symmetric|Asymmetric|Sized))?HashJoin",
    "HashAggregate": r"(Flushable|Regular)HashAggregate|(Grouping)?Agg",
    "Window": r"RunningWindow",
}
_IDS = re.compile(r"(?<=#)\d+L?|,? ?\[(plan_id=|id=#|loreId=)\d+\]")
_JOIN_TYPE = re.compile(r"\b(Inner|Cross|(Left|Right|Full)Outer|Left(Semi|Anti|Single)|ExistenceJoin)\b")
_NULL_AWARE = re.compile(r"\bLeftAnti, BuildRight, true\b")
_PARTITIONING = re.compile(r"(hash|range|roundrobin|single)partition(?:ing)?\$?(?:\((.*)\))?", re.IGNORECASE)
_ORIGIN = re.compile(r"\b(ENSURE|REPARTITION|REBALANCE|REQUIRED|EXECUTOR|DELTA)[A-Z_]*\b(?![^(]*\))")
_PATH = re.compile(r"\b[a-z][a-z0-9]*:/[^,\]\s]+")
_ORDER = re.compile(r" (ASC|DESC)( NULLS \w+)?$")
_AGGREGATE_MODES = re.compile(r"(\[|List\()((Partial|PartialMerge|Final|Complete)(, )?)+[])], ")
_LIBRARY_CLASS = re.compile(r"org\.apache\.(spark\.sql\.(delta|execution)|iceberg|hudi)\.|com\.databricks\.")


class NodeFacts(NamedTuple):
    kind: str
    name: str = ""
    keys: tuple[str, ...] = ()
    mode: str = ""
    origin: str = ""
    partitions: int | None = None
    table: str = ""
    save_mode: SaveMode | None = None
    csv_options: tuple[tuple[str, str], ...] = ()
    is_null_aware: bool = False
    partitioned_by: tuple[str, ...] = ()
    filtered_on: tuple[str, ...] = ()
    times: tuple[str, ...] = ()


def describe(node: PlanNode, plan_description: str) -> NodeFacts:
    """Returns the node's facts, none of which is a literal."""
    name = shortened(node.node_name, MAX_NAME_CHARACTERS)
    # A line can list thousands of columns. What we read is at its ends.
    line = _IDS.sub("", _ends(node.simple_string or "", MAX_LINE_CHARACTERS))
    facts = _described(name, line, node.metadata and node.metadata.location)
    if facts.kind == "Scan" and (scan := node.metadata) and scan.read_schema:
        filters = f"{scan.partition_filters} {scan.data_filters}"
        return facts._replace(**scan_columns(node.simple_string or "", scan.read_schema, filters)._asdict())
    if facts.kind != "Write":
        return facts
    spark_name = _spark_name(name)
    arguments = line.removeprefix(name).strip() or arguments_in(plan_description, spark_name)
    write = describe_write(spark_name, _ends(arguments, MAX_LINE_CHARACTERS))
    return facts._replace(
        table=write.target, mode=write.format, save_mode=write.save_mode, csv_options=write.csv_options
    )


@lru_cache(maxsize=1024)
def _described(name: str, line: str, location: str | None) -> NodeFacts:
    text, kind = line.removeprefix(name).strip(), _kind(name)
    name = name_without_arguments(name) if kind == "Scan" else name.strip()
    plain = NodeFacts(kind, "" if name == kind else sys.intern(name))
    if kind == "Exchange":
        return _exchange(plain, text)
    if kind == "Scan":
        return _scan(plain, name, location or line.partition("Location:")[2])
    if kind == "AQEShuffleRead":
        return plain._replace(mode=sys.intern(text))
    if kind == "MapPartitions" and _LIBRARY_CLASS.match(text):
        return plain._replace(mode="library")
    if kind.endswith("Join"):
        join_type = _JOIN_TYPE.search(text)
        return plain._replace(
            keys=_first_list(text),
            mode=join_type[1] if join_type else "",
            is_null_aware=bool(_NULL_AWARE.search(text)),
        )
    engine = engine_of(name)
    if engine and engine.prints_columns_first and kind in ("HashAggregate", "Sort", "Window"):
        text = _from_the_keys_on(text)
    if kind.endswith("Aggregate") or kind in ("Sort", "TakeOrderedAndProject"):
        return plain._replace(keys=_first_list(text[max(text.find("keys="), 0) :]))
    if kind == "Window":
        return plain._replace(keys=_first_list(text.partition("], ")[2]) if text.count("], [") > 1 else ())
    return plain


def _from_the_keys_on(text: str) -> str:
    """Drops the columns, and an aggregate's modes. A list that is empty is not printed."""
    rest = text.partition("], ")[2]
    if not (modes := _AGGREGATE_MODES.match(rest)):
        return rest
    return rest[modes.end() :] if "], [" in rest[modes.end() :] else ""


def _spark_name(name: str) -> str:
    """Returns `SortMergeJoin` for `CometSortMergeJoinExec (3)`."""
    word = re.split(r"[^A-Za-z0-9]", name.removeprefix("Execute ").strip(), maxsplit=1)[0]
    return _SUFFIX.sub("", _VENDOR.sub("", word), count=1)


def _kind(name: str) -> str:
    word = _spark_name(name)
    return next((kind for kind, names in _KINDS.items() if re.fullmatch(names, word)), word)


def _exchange(plain: NodeFacts, text: str) -> NodeFacts:
    origin, found = _ORIGIN.search(text), _PARTITIONING.search(text)
    plain = plain._replace(origin=origin[0] if origin else "")
    if found is None:
        return plain
    mode = found[1].lower()
    count = re.search(r"(?:^|, )(\d{1,9})$", found[2] or "")
    keys = _items(found[2][: count.start()]) if count else ()
    return plain._replace(mode=mode, keys=keys, partitions=1 if mode == "single" else count and int(count[1]))


def _scan(plain: NodeFacts, name: str, location: str) -> NodeFacts:
    """Its name is like `Scan parquet sales.orders`, or `BatchScan orders`."""
    words = name.split()[1:]
    form = "" if not words or "BatchScan" in name else re.split(r"\W", words.pop(0))[0].lower()
    path = _PATH.search(location)
    named = words[0] if words else ""
    table = named.removeprefix("spark_catalog.") or (path[0] if path else "")
    return plain._replace(mode=form, table=shortened(table, MAX_LINE_CHARACTERS))


def _first_list(text: str) -> tuple[str, ...]:
    return _items(text.partition("[")[2])


def _items(text: str) -> tuple[str, ...]:
    """Splits at commas outside of brackets, up to the bracket that ends the list."""
    items, depth, start = [], 0, 0
    for mark in re.finditer(r"[][(),]|$", text):
        depth += (mark[0] in ("(", "[")) - (mark[0] in (")", "]"))
        if depth < 0 or (depth == 0 and mark[0] in (",", "")):
            items.append(_ORDER.sub("", text[start : mark.start()].strip()))
            start = mark.end()
        if depth < 0 or len(items) == MAX_KEYS:
            break
    return tuple(sys.intern(key_without_literals(item)) for item in items if item)


def _ends(text: str, limit: int) -> str:
    return text if len(text) <= limit else f"{text[: limit * 2 // 3]} ... {text[-limit // 3 + 5 :]}"
