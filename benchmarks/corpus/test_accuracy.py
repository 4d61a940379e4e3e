"""The stage model is as accurate on the stored profiles as the manual says."""

import re
from pathlib import Path

import pytest

from benchmarks.corpus import accuracy

MANUAL = Path(__file__).parents[2] / "docs/benchmarks.md"


@pytest.mark.parametrize(("title", "most_error"), [("All fitted jobs", 15), ("All held-out jobs", 10)])
def test_the_manual_has_the_figures_that_the_corpus_gives(capsys, title, most_error):
    accuracy.report()
    [line] = [line for line in capsys.readouterr().out.splitlines() if line.startswith(title)]
    predicted, pairs, error, unchanged, covered = re.findall(r"[\d.]+", line)
    assert int(predicted) >= 0.98 * int(pairs)
    assert float(covered) >= 85
    assert float(error) < most_error
    assert f"| {predicted} | {error}% | {unchanged}% | {covered}% |" in MANUAL.read_text().replace("*", "")
