"""Plots and reports. Usage: python benchmarks/showing.py"""

import io
import tempfile
from pathlib import Path

import numpy as np
from timing import best, card_file

import askew

X = np.random.default_rng(0).normal(size=(1_000_000, 2))
for method, kinds in (
    ("auto", ("scatter", "expected", "scores")),
    ("iqr", ("box", "histogram")),
    ("dbscan", ("scatter",)),
):
    result = askew.scan(X, method)
    for kind in kinds:
        seconds = best(lambda result=result, kind=kind: result.plot(kind).savefig(io.BytesIO()))
        print(f"A million rows, {method}, {kind}: {seconds:.2f} s, target 2")
result = askew.scan(X[:, 0], time=True)
print(f"A million rows, series: {best(lambda: result.plot().savefig(io.BytesIO())):.2f} s, target 2")

with tempfile.TemporaryDirectory() as folder:
    path = Path(folder) / "cards.html"
    added = best(lambda: askew.scan(card_file()).report(path)) - best(lambda: askew.scan(card_file()))
    print(f"The card table's report: {path.stat().st_size / 1e6:.1f} MB, target 3; adds {added:.1f} s, target 3")
