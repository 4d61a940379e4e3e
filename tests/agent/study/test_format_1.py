"""Files as the first release stored them. They must go on opening, so never edit the samples."""

import json
from pathlib import Path

import pytest

from agent.config.study_file import load_study_file
from agent.config.vet import vet
from agent.spark.cost import Prices
from agent.study import read_study, summarise
from agent.study.records import Description, Header
from testbed.studies import new_study

SAMPLES = Path(__file__).with_name("format-1")


def test_a_journal_gives_the_result_that_it_gave_then():
    result = summarise(read_study(SAMPLES))
    assert (result.verdict, result.runs) == ("improved", 10)
    assert result.config["spark.sql.shuffle.partitions"] == 2
    assert result.speedup == pytest.approx(1.78, abs=0.005)


def test_a_study_file_with_every_key_opens():
    file = load_study_file(SAMPLES / "study.yaml")
    vet(file)
    assert (file.limits.time, file.nightly.min_gain, file.prior[1].column) == (1200, 0.08, "seconds")


def test_prices_of_the_first_release_are_still_the_owners():
    about = Description(workload="etl", measured_with={"prices": "core_hour=0.05 gb_hour=0.004"})
    stored = new_study(description=about).header.model_dump(mode="json", exclude={"prices"})
    assert Header.model_validate_json(json.dumps(stored)).prices == Prices(0.05, 0.004)
