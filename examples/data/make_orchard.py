"""Writes orchard.xlsx, orchard.npz and orchard.mat: a few made-up figures of an apple harvest."""

from datetime import date
from pathlib import Path

import numpy as np
import scipy.io
import xlsxwriter

STEM = Path(__file__).with_name("orchard")
HARVEST = [
    ["field", "variety", "picked", "kg"],
    ["north", "Gala", date(2024, 9, 3), 412.5],
    [None, "Fuji", date(2024, 9, 21), 388],
    ["south", "Gala", date(2024, 9, 5), 501.25],
    [None, "Elstar", date(2024, 9, 12), None],
]
PRICES = [["variety", "price"], ["Gala", 1.9], ["Fuji", 2.2], ["Elstar", 2.05]]

with xlsxwriter.Workbook(f"{STEM}.xlsx", {"default_date_format": "d mmm yy"}) as book:
    harvest, prices = book.add_worksheet("Harvest"), book.add_worksheet("Prices")
    harvest.merge_range("A1:D1", "Apple harvest")
    harvest.merge_range("A4:A5", "")
    harvest.merge_range("A6:A7", "")
    for sheet, top, rows in [(harvest, 2, HARVEST), (prices, 0, PRICES)]:
        for row, cells in enumerate(rows, top):
            sheet.write_row(row, 0, cells)
    harvest.write_formula("D7", "=NA()", None, "#N/A")

trees = {"age": np.array([3.0, 5, 8, 12]), "kg": np.array([11.0, 19, 33, 47])}
np.savez_compressed(f"{STEM}.npz", **trees)
scipy.io.savemat(f"{STEM}.mat", {**trees, "site": {"name": "north", "trees": 120.0}})
