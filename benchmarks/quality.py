"""How well the default method finds what it should, and nothing else. Usage: python benchmarks/quality.py [JOB ...]"""

import warnings

import numpy as np
import polars as pl
import suites
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score, f1_score, roc_auc_score
from sklearn.neighbors import LocalOutlierFactor
from timing import run

import askew

warnings.filterwarnings("ignore", "Duplicate values")
REPAIRABLE = ("decimal slip", "swapped cells", "wrong unit")


def standardised(data):
    X = data.select(pl.selectors.numeric()).to_numpy().astype(float) if isinstance(data, pl.DataFrame) else data
    X = X.reshape(len(X), -1)
    return np.nan_to_num((X - np.nanmean(X, axis=0)) / (np.nanstd(X, axis=0) + 1e-12))


def ours(data):
    result = askew.scan(data)
    return result.is_outlier, np.nan_to_num(result.score)


def forest(data):
    X = standardised(data)
    scores = -IsolationForest(random_state=0).fit(X).score_samples(X)
    return scores > 0.5, scores


def lof(data):
    scores = -LocalOutlierFactor().fit(standardised(data)).negative_outlier_factor_
    return scores > 1.5, scores


TOOLS = {"askew": ours, "scikit-learn forest": forest, "scikit-learn LOF": lof}


def show(measure, values, target):
    print(f"{measure:44}", *(f"{name} {value:<7.3f}" for name, value in values.items()), f"target {target}", flush=True)


def judged(cases, measures):
    """Each tool's mean of each measure over (data, truth) pairs."""
    verdicts = {name: [(truth, *tool(data)) for data, truth in cases] for name, tool in TOOLS.items()}
    for label, (measure, target) in measures.items():
        show(label, {name: np.mean([measure(*case) for case in found]) for name, found in verdicts.items()}, target)


def f1(truth, flags, _):
    return f1_score(truth, flags)


def precision(truth, _, scores):
    return average_precision_score(truth, scores)


def planted():
    cases, blame = [], []
    for _, table, changed in suites.planted():
        cases.append((table, np.isin(np.arange(len(table)), list(changed))))
        first = askew.scan(table).findings.unique("row", keep="first").select("row", "column")
        blame.append(np.mean([column in changed[row] for row, column in first.rows() if row in changed]))
    judged(cases, {"planted: F1": (f1, 0.84), "planted: average precision": (precision, 0.87)})
    show("planted: right column blamed", {"askew": np.mean(blame)}, 0.9)


def repairs():
    """A suggestion is right if it is within 1% of the old value. A swap counts once, by its first cell."""
    made = right = mended = repairable = 0
    for _, table, truth in suites.spoilt("planted"):
        planted = {row: (kind, columns.split("|"), float(was)) for row, kind, columns, was in truth.rows()}
        repairable += sum(kind in REPAIRABLE for kind, _, _ in planted.values())
        suggested = askew.scan(table).findings.drop_nulls("suggestion")
        for (row,), cells in suggested.group_by("row"):
            new = dict(cells.select("column", "suggestion").rows())
            if row not in planted and "Hallux" in new:  # The table has real decimal slips there.
                continue
            kind, columns, was = planted.get(row, ("", [""], np.nan))
            is_right = abs(new.get(columns[0], np.nan) - was) <= 0.01 * abs(was)
            made, right, mended = made + 1, right + is_right, mended + (is_right and kind in REPAIRABLE)
    show("planted: suggestions that are right", {"askew": right / made}, 0.98)
    show("planted: slips, swaps, units repaired", {"askew": mended / repairable}, 0.5)


def published():
    rewritten, shares = [], []
    for _, table in suites.published():
        try:
            result = askew.scan(table)
        except askew.AskewError:  # It has no column to judge.
            continue
        rewritten.append(result.findings["suggestion"].notna().sum())
        shares.append(result.is_outlier.mean())
    show(f"published ({len(shares)}): numbers rewritten per 150", {"askew": 150 * np.mean(rewritten)}, 30)
    show("published: % of tables over 1% flagged", {"askew": 100 * np.mean(np.array(shares) > 0.01)}, 5)


def spoilt_rows(folder, target):
    cases = [(table, np.isin(np.arange(len(table)), truth["row"])) for _, table, truth in suites.spoilt(folder)]
    judged(cases, {f"{folder}: F1": (f1, target)})


def panels():
    spoilt_rows("panels", 0.7)


def formulas():
    spoilt_rows("formulas", 0.95)


def typos():
    """Scored by cell, and pooled over the tables."""
    counts = {"typos": np.zeros(3), "hospital": np.zeros(3)}
    for name, table, truth in suites.spoilt("typos"):
        found, wrong = (set(cells.select("row", "column").rows()) for cells in (askew.scan(table).findings, truth))
        counts["hospital" if name == "hospital" else "typos"] += len(found & wrong), len(found), len(wrong)
    for (name, (hits, found, wrong)), target in zip(counts.items(), (0.52, 0.93), strict=True):
        show(f"{name}: precision", {"askew": hits / found}, 0.9)
        show(f"{name}: F1", {"askew": 2 * hits / (found + wrong)}, target)


def clean():
    def shares(tool, rows, repeats):
        return [100 * np.mean([tool(X)[0].mean() for X in tables]) for _, tables in suites.clean(rows, repeats)]

    large = {name: shares(tool, 1_000, 5) + shares(tool, 10_000, 1) for name, tool in TOOLS.items()}
    show("clean, 1,000 rows up: mean % flagged", {name: np.mean(found) for name, found in large.items()}, 0.1)
    show("clean, 1,000 rows up: worst % flagged", {name: max(found) for name, found in large.items()}, 0.5)
    show("clean, 50 rows: mean % flagged", {name: np.mean(shares(tool, 50, 20)) for name, tool in TOOLS.items()}, 0.4)
    by_distribution = np.mean([shares(ours, rows, 40) for rows in (50, 60)], axis=0).reshape(-1, 3).mean(axis=1)
    show("clean, 50 to 60 rows: worst distribution, %", {"askew": by_distribution.max()}, 0.4)


def labelled():
    sets = {name: (X, y) for name, X, y in suites.labelled()}
    area = (lambda truth, _, scores: roc_auc_score(truth, scores)), 0.84
    judged(list(sets.values()), {"labelled: ROC AUC": area, "labelled: average precision": (precision, 0.47)})
    for name in ("http", "shuttle"):
        judged([sets[name]], {f"{name}: F1": (f1, 0.7)})


def known():
    def found(truth, flags, _):
        return (truth & flags).sum()

    def flagged(_, flags, __):
        return flags.sum()

    cards = {"cards: average precision": (precision, 0.6), "cards: frauds": (found, 35), "cards: flags": (flagged, 400)}
    judged([suites.card_sample()], cards)
    judged([suites.diamonds()], {"diamonds: errors found": (found, 39), "diamonds: flags": (flagged, 120)})


if __name__ == "__main__":
    run([planted, repairs, published, panels, formulas, typos, clean, labelled, known])
