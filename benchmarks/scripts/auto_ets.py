"""Prints AutoETS's forecasts and seconds as JSON. Its arguments: a file, a horizon and a season."""

import json
import sys
import time

import pandas as pd
from statsforecast.models import AutoETS

data, (horizon, season) = pd.read_csv(sys.argv[1]), map(int, sys.argv[2:])
series = [rows.to_numpy() for _, rows in data[data.test == 0].groupby("series").value]
started = time.perf_counter()
forecasts = [AutoETS(season).forecast(y, horizon, level=[90])["mean"].tolist() for y in series]
print(json.dumps({"seconds": time.perf_counter() - started, "forecasts": forecasts}))
