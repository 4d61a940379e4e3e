"""The page of `analyze similar`."""

from __future__ import annotations

from pathlib import Path

from agent.paddle.similar import ALIKE, Similarity
from agent.report.analysis.charts import heat_map
from agent.report.page import write_page
from agent.wording import count, listing, percent


def write_similarity(folder: Path, found: Similarity) -> Path:
    # Only a signature's direction is compared, so each job's strongest coefficient is drawn as 1.
    directions = found.coefficients.div(found.coefficients.abs().max(axis=1), axis=0)
    several = found.standing.shape[1] > 1
    return write_page(
        folder / "report.html",
        "analysis/similar.html",
        found=found,
        source=count(len(found.likeness), "job"),
        warnings=(),
        headline=headline(found),
        alike=ALIKE,
        likeness=heat_map(folder, "likeness", found.likeness, "Blues", (0.3, 1), "{:.2f}".format),
        signatures=heat_map(folder, "signatures", directions, "RdBu", (-1.3, 1.3), "{:+.1f}".format),
        standing=several and heat_map(folder, "hardware", found.standing, "Blues", (0.6, 1.1), percent),
    )


def headline(found: Similarity) -> str:
    alike = [group for group in found.groups if len(group) > 1]
    if not alike:
        return "No two of these jobs behave alike."
    return f"Jobs that behave alike: {'; '.join(map(listing, alike))}."
