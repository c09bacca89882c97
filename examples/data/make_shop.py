"""Writes customers.csv and orders.csv: a year of an invented shop, as untidy as real exports."""

import datetime
from pathlib import Path

import numpy as np

HERE = Path(__file__).parent
NEW_YEAR = datetime.datetime(2024, 1, 1)
random = np.random.default_rng(0)

customers, orders = ["Customer no;Plan;Town;Age"], []
for number in range(1001, 1401):
    plan = random.choice(["basic", "plus"], p=[0.6, 0.4])
    typed = random.choice([plan, plan.title(), plan.upper()], p=[0.7, 0.2, 0.1])
    town = random.choice(["Bergen", "Oslo", "Tromsø"])
    age = "n/a" if random.random() < 0.08 else random.integers(18, 80)
    customers.append(f"C-{number};{typed};{town};{age}")

    # Each orders at a pace of their own, until the day on which they leave.
    last_day = min(random.exponential(900 if plan == "plus" else 300), 366)
    count = random.poisson(random.gamma(4, 1 / 130) * last_day)
    for day in random.uniform(0, last_day, count):
        orders.append((day, number, random.lognormal(3.4, 0.5)))

lines = ["placed,customer,amount"]
for day, number, amount in sorted(orders):
    line = f"{NEW_YEAR + datetime.timedelta(day):%d.%m.%Y %H:%M},{number},{amount:.2f}"
    lines += [line] * (2 if random.random() < 0.01 else 1)  # a few were exported twice

for name, rows in (("customers.csv", customers), ("orders.csv", lines)):
    (HERE / name).write_text("\n".join(rows) + "\n", encoding="utf-8")
