"""Reading the 150 MB card file. Usage: python benchmarks/reading.py"""

import tempfile
from pathlib import Path

import pandas as pd
import polars as pl
from timing import card_file, race

import askew

path = card_file()
ours = {"read": lambda: askew.read(path)}
told = {"Polars, told the types": lambda: pl.read_csv(path, schema_overrides={"Time": pl.Float64})}
race("Commas", ours, told, 0.5)
race("Commas", ours, {"pandas": lambda: pd.read_csv(path)}, 1)
with tempfile.TemporaryDirectory() as folder:
    european = Path(folder) / "cards.csv"
    european.write_bytes(path.read_bytes().replace(b",", b";").replace(b".", b","))
    assert askew.read(european).equals(askew.read(path))
    race("Semicolons and decimal commas", {"read": lambda: askew.read(european)}, {"askew, commas": ours["read"]}, 0.5)
