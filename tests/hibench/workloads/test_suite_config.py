import pytest

from hibench.workloads.suite_config import SuiteConfig


def settings(text, **env):
    return SuiteConfig("/opt/HiBench", {"spark.conf": text}, "", env).settings()


@pytest.mark.parametrize(
    ("text", "value"),
    [
        ("  spark.x \t 1 \r\n", "1"),
        ("spark.x -Da=1  -Db=2", "-Da=1  -Db=2"),
        ("spark.x 1 # why", "1 # why"),
        ("spark.x 1\n# spark.x 2", "1"),
        ("spark.x=2\n", "2"),
        ("spark.x = 2\n", "2"),
        ("spark.x a\\b", "ab"),
        ("spark.x ${hibench.home}/lib", "/opt/HiBench/lib"),
        ("spark.x ${a.${b}}\nb c\na.c 3", "3"),
        ("spark.x ${a}\na 1\na 2", "2"),
        ("spark.x a${env:HOME}b", "ab"),
        ("spark.x ${a:-4}", "4"),
    ],
)
def test_a_line_means_what_it_does_to_hibench_and_then_spark(text, value):
    assert settings(text)["spark.x"] == value


@pytest.mark.parametrize(("written", "master"), [("", "yarn"), ("$SPARK_MASTER", "yarn"), ("local", "local")])
def test_a_variable_fills_only_a_key_that_leaves_room_for_it(written, master):
    assert settings(f"hibench.spark.master {written}", SPARK_MASTER="yarn")["spark.master"] == master


def test_files_load_in_the_order_of_their_names_and_the_workloads_last():
    files = {"z.conf": "a z\nb z\nc z", "a.conf": "a a\nb a\nc a"}
    values = SuiteConfig("/opt/HiBench", files, "c workload", {}).values("b ours\nc ours")
    assert [values[key] for key in "abc"] == ["z", "ours", "workload"]
