"""Writes the sample input of sales_report.py: python make_orders.py FOLDER"""

import csv
import random
import sys
from collections.abc import Iterable, Sequence
from datetime import date, timedelta
from pathlib import Path

ORDERS = 60_000
CUSTOMERS = 5_000
COUNTRIES = ("BR", "CA", "DE", "ES", "FR", "GB", "IN", "JP", "MX", "US")
CATEGORIES = ("books", "clothes", "garden", "groceries", "music", "sports", "tools", "toys")


def write(path: Path, header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    with path.open("w", newline="") as file:
        csv.writer(file).writerows([header, *rows])


def main(folder: Path) -> None:
    rng = random.Random(0)
    folder.mkdir(parents=True, exist_ok=True)
    customers = ((number, rng.choice(COUNTRIES)) for number in range(CUSTOMERS))
    write(folder / "customers.csv", ("customer_id", "country"), customers)
    orders = (
        (
            number,
            int(CUSTOMERS * rng.random() ** 2),
            date(2025, 1, 1) + timedelta(days=rng.randrange(90)),
            rng.choice(CATEGORIES),
            round(rng.lognormvariate(7.5, 0.8)),
        )
        for number in range(ORDERS)
    )
    write(folder / "orders.csv", ("order_id", "customer_id", "day", "category", "cents"), orders)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
