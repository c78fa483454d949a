"""A real cluster of worker processes, on loopback."""

import json
import os
import signal
from itertools import pairwise

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import f1_score
from tables import trips

import askew

dask = pytest.importorskip("dask")
dd = pytest.importorskip("dask.dataframe")
distributed = pytest.importorskip("distributed")


@pytest.fixture(scope="module")
def client():
    options = {"n_workers": 2, "threads_per_worker": 1, "host": "127.0.0.1", "dashboard_address": None}
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster) as client:
        yield client


def split(frame, shares=(0, 0, 0.0001, 0.3, 0.3, 0.8, 1)):
    ends = (np.array(shares) * len(frame)).astype(int)
    return dd.from_delayed([dask.delayed(frame.iloc[a:b]) for a, b in pairwise(ends)], frame.iloc[:0])


@pytest.fixture(scope="module")
def frame():
    frame = trips(90_000, 0).sort_values("km")
    frame.iloc[::501, 3] = np.nan
    return frame


@pytest.mark.parametrize("method", ["iqr", "zscore", "mad"])
@pytest.mark.parametrize("options", [{}, {"by": "city", "contamination": 0.01}])
def test_exact_methods_equal_those_in_memory(client, frame, method, options):
    wanted, found = askew.scan(frame, method, **options), askew.scan(split(frame), method, **options)
    assert (type(found.count), found.count) == (int, wanted.count)
    assert str(found).split("\n\n")[:2] == str(wanted).split("\n\n")[:2]
    lazy = found.is_outlier, found.score, found.outliers, found.findings, found.clean("drop")
    assert [part.npartitions for part in lazy] == [6] * 5
    flags, scores, outliers, findings, cleaned = dask.compute(*lazy)
    pd.testing.assert_series_equal(flags, pd.Series(wanted.is_outlier, frame.index, name="is_outlier"))
    np.testing.assert_allclose(scores, wanted.score, rtol=1e-9)
    assert outliers.index.equals(wanted.outliers.index)
    assert cleaned.index.equals(wanted.clean("drop").index)
    assert sorted(zip(findings["row"], findings["reason"], strict=True)) == sorted(
        zip(wanted.findings["row"], wanted.findings["reason"], strict=True)
    )


@pytest.mark.parametrize("method", ["iqr", askew.DBSCAN(0.1)])
@pytest.mark.parametrize("form", ["csv", "parquet"])
def test_flags_pick_their_rows_where_the_index_repeats(client, frame, method, form, tmp_path):
    for number in range(6):
        getattr(frame[number::18], f"to_{form}")(tmp_path / f"{number}.{form}", index=False)
    table = getattr(dd, f"read_{form}")(tmp_path / f"*.{form}")[["trip_id", "minutes", "fare"]]
    result, wanted = askew.scan(table, method), askew.scan(table.compute(), method)
    picked = table[result.is_outlier] if method == "iqr" else result.outliers
    assert picked.compute()["trip_id"].tolist() == wanted.outliers["trip_id"].tolist()
    assert result.is_outlier.compute().tolist() == wanted.is_outlier.tolist()


def test_flags_align_with_the_table(client, frame):
    table = dd.from_pandas(frame, 4)
    result = askew.scan(table, "iqr")
    assert len(table[result.is_outlier]) == result.count == result.clean("flag")["is_outlier"].sum().compute()
    assert askew.scan(table["fare"], "iqr").details == askew.scan(frame["fare"], "iqr").details
    with pytest.raises(askew.AskewError, match="has no rows"):
        askew.scan(table[table["km"] < 0])
    with pytest.raises(askew.AskewError, match="needs every row at once"):
        askew.scan(table, "knn")


@pytest.mark.parametrize(
    ("columns", "method"),
    [
        (1, askew.DBSCAN(0.002, 8)),
        (2, askew.DBSCAN()),
        (2, askew.DBSCAN(0.1, 4, scale=False)),
        (3, askew.DBSCAN(0.2, 6)),
        (4, askew.DBSCAN(0.5, 5)),
        (2, askew.DBSCAN(1e-9, 9)),
        (2, askew.DBSCAN(50)),
    ],
)
def test_dbscan_is_exact(client, columns, method, rng):
    points = (rng.standard_t(4, (20_000, columns)) + 6 * rng.integers(0, 3, (20_000, columns))).round(2)
    points[::999] = np.nan
    frame = pd.DataFrame(points).add_prefix("x").sort_values("x0" if columns % 2 else "x1")
    wanted, found = askew.scan(frame, method), askew.scan(split(frame), method)
    for name in ("labels", "roles"):
        np.testing.assert_array_equal(found.details[name].compute(), wanted.details[name])
    np.testing.assert_allclose(found.score.compute(), wanted.score, rtol=1e-7, atol=1e-9)
    assert (found.count, found.details["clusters"]) == (wanted.count, wanted.details["clusters"])


def test_auto_and_a_check(client, frame, rng):
    wrong = rng.random(len(frame)) < 0.01
    spoilt = frame.assign(fare=frame["fare"] * np.where(wrong, 10, 1))
    found = askew.scan(split(spoilt)).is_outlier.compute()
    assert f1_score(wrong, found) > f1_score(wrong, askew.scan(spoilt).is_outlier) - 0.02
    fitted = askew.fit(split(frame))
    np.testing.assert_array_equal(fitted.check(split(spoilt)).score.compute(), fitted.check(spoilt).score)


def test_the_command_runs_on_a_cluster(client, frame, command, tmp_path):
    for number in range(3):
        frame[number::3].to_csv(tmp_path / f"{number}.csv", index=False)
    line = ["scan", tmp_path, "--method", "dbscan", "--eps", 0.1, "--columns", "minutes,fare", "--json"]
    there, here = command(*line, "--scheduler", client.scheduler.address), command(*line)
    assert "Read in 3 parts from 3 files." in json.loads(there.stdout)["notes"]
    assert [one["row"] for one in json.loads(there.stdout)["findings"][:1]] == [
        json.loads(here.stdout)["findings"][0]["row"]
    ]
    assert json.loads(there.stdout)["count"] == json.loads(here.stdout)["count"]


def dying(partition, counter, parent):
    """Kills its worker, once, when it is read for the third time."""
    with counter.open("a") as file:
        file.write(".")
    if counter.stat().st_size == 3 and os.getpid() != parent:
        os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
    return partition


@pytest.mark.parametrize("method", ["mad", askew.DBSCAN(0.1)])
def test_a_killed_worker_changes_nothing(client, frame, method, tmp_path):
    client.wait_for_workers(2)
    numbers, counter, before = frame[["minutes", "fare"]], tmp_path / "reads", set(client.nthreads())
    parts = [dask.delayed(numbers[at : at + 15_000]) for at in range(0, 90_000, 15_000)]
    parts[3] = dask.delayed(dying)(parts[3], counter, os.getpid())
    found = askew.scan(dd.from_delayed(parts, numbers[:0]), method)
    assert before - set(client.nthreads())
    np.testing.assert_array_equal(found.is_outlier.compute(), askew.scan(numbers, method).is_outlier)


def test_each_worker_is_prepared_once(client, frame):
    for _ in range(2):
        askew.scan(split(frame[:2_000]), "zscore")
    plugins = client.run(lambda dask_worker: [type(plugin).__name__ for plugin in dask_worker.plugins.values()])
    assert plugins
    assert all(names.count("KeepMemory") == 1 for names in plugins.values())
