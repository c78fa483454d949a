"""The tests of PostgreSQL need a server's URL in ASKEW_POSTGRESQL, as .ci/postgresql gives."""

import datetime as dt
import os
import socket
import sqlite3
import sys
import traceback
import uuid
from contextlib import closing
from decimal import Decimal
from pathlib import Path
from urllib.parse import quote, urlsplit

import duckdb
import numpy as np
import polars as pl
import pytest
from adbc_driver_postgresql import dbapi
from hypothesis import given
from hypothesis import strategies as st
from polars.testing import assert_frame_equal

import askew
from askew import AskewError
from askew.files import urls

ROWS, WRONG = 1_500, 1_240


def orders():
    rng = np.random.default_rng(0)
    quantity, price = rng.integers(1, 20, ROWS), rng.uniform(5, 50, ROWS).round(2)
    total = (quantity * price).round(2)
    total[WRONG] = round(total[WRONG] * 100)
    ref = 7_000 + np.cumsum(rng.integers(1, 9, ROWS))
    shop = rng.choice(["north", "south", 'the "new", one'], ROWS)
    return pl.DataFrame({"ref": ref, "shop": shop, "quantity": quantity, "price": price, "total": total})


class Database:
    def __init__(self, url, run):
        self.url, self.run = url, run

    def with_orders(self):
        self.run(
            'CREATE TABLE "Order lines" (ref int8 PRIMARY KEY, shop text, quantity int8, price float, total float)'
        )
        self.run(f'INSERT INTO "Order lines" VALUES {", ".join(map(repr, orders().reverse().rows()))}')
        return self


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


@pytest.fixture
def sqlite():
    with closing(sqlite3.connect("shop.db", isolation_level=None)) as connection:
        yield Database("sqlite:///shop.db", connection.execute)


@pytest.fixture
def postgresql():
    if not (server := os.environ.get("ASKEW_POSTGRESQL")):
        pytest.skip("set ASKEW_POSTGRESQL to run the tests on PostgreSQL")
    name = f"askew_{uuid.uuid4().hex}"
    url = urlsplit(server)._replace(path=name).geturl()
    with dbapi.connect(server, autocommit=True) as owner, owner.cursor() as admin:
        admin.execute(f"CREATE DATABASE {name}")
        with dbapi.connect(url, autocommit=True) as connection, connection.cursor() as cursor:
            yield Database(url, cursor.execute)
        admin.execute(f"DROP DATABASE {name} WITH (FORCE)")


@pytest.fixture(params=["sqlite", "postgresql"])
def shop(request):
    return request.getfixturevalue(request.param).with_orders()


@pytest.mark.parametrize("is_large", [False, True])
def test_findings_name_the_key(shop, small_memory, is_large):
    if is_large:
        small_memory()
    result, key = askew.scan(shop.url, table="Order lines"), orders()["ref"][WRONG]
    assert result.findings.select("row", "key", "column").row(0) == (WRONG, key, "total")
    assert f"ref = {key}: " in str(result) and result.explain(WRONG).startswith(f"ref = {key} ")
    assert result.roles["ref"] == "identifier" and len(result.is_outlier) == ROWS
    assert any(note.startswith("Read in") for note in result.notes) == is_large


def test_every_verb_reads_a_database(shop):
    query = 'SELECT quantity, price, total FROM "Order lines" ORDER BY ref; -- all of them'
    assert_frame_equal(askew.read(shop.url, table="order LINES"), orders())
    assert askew.fit(shop.url, query=query).check(shop.url, table="Order lines").is_outlier[WRONG]
    assert askew.fit([shop.url, shop.url], query=query).update(shop.url, query=query).check(shop.url, query=query).count
    assert "1,500" in str(askew.compare(shop.url, ["iqr", "mad"], query=query))
    assert "total" in str(askew.impact(shop.url, query=query))


@pytest.mark.parametrize("is_large", [False, True])
def test_a_repeat_names_the_key_of_the_first(sqlite, small_memory, is_large):
    sqlite.with_orders().run("CREATE TABLE t (shop text, n int, total real, PRIMARY KEY (n, shop))")
    sqlite.run("""INSERT INTO t SELECT 'Ab', ref, ref + 0.5 FROM "Order lines" UNION SELECT 'Cd', 99999, 7007.5""")
    if is_large:
        small_memory()
    found = askew.scan(sqlite.url, table="t", rules=["unique(total)"]).findings.filter(key="99999, Cd")
    assert "n = 7007, shop = Ab also has" in "".join(found["reason"])


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("suffix", ["csv", "parquet"])
def test_clean_writes_a_file_that_restores(shop, suffix, small_memory, is_large):
    read = getattr(pl, f"read_{suffix}")
    if is_large:
        small_memory()
    for action, rows, columns in (("repair", ROWS, 5), ("drop", ROWS - 1, 5), ("flag", ROWS, 8)):
        askew.clean(shop.url, action, table="Order lines", output=f"{action}.{suffix}")
        assert read(f"{action}.{suffix}").shape == (rows, columns)
        askew.restore(f"{action}.{suffix}", f"back.{suffix}")
        assert_frame_equal(read(f"back.{suffix}"), orders())
    assert read(f"repair.{suffix}")["total"][WRONG] == pytest.approx(orders()["total"][WRONG] / 100)
    assert_frame_equal(askew.read(shop.url, table="Order lines"), orders())


def test_a_review_belongs_to_the_rows_that_were_scanned(shop, command):
    url = shop.url + "?application_name=audit" if shop.url.startswith("postgresql") else shop.url
    ran = command("scan", url, "--table", "Order lines", "-o", "found.csv", "--report", "report.html")
    assert ran.returncode == 0, ran.stderr
    pl.read_csv("found.csv").head(1).with_columns(action=pl.lit("blank")).write_csv("review.csv")
    askew.clean(url, decisions="review.csv", output="tidy.csv")
    assert pl.read_csv("tidy.csv")["total"].is_null().arg_true().to_list() == [WRONG]
    if password := urlsplit(url).password:
        askew.fit(url, table="Order lines").save("shop.askew")
        assert not any(password.encode() in file.read_bytes() for file in Path().iterdir())
        assert password not in ran.stdout + ran.stderr
    shop.run('DELETE FROM "Order lines" WHERE ref < 7010')
    with pytest.raises(AskewError, match="another version of Order lines"):
        askew.clean(url, decisions="review.csv", output="tidy.csv")


def test_nothing_can_write(shop):
    for query in (
        'DELETE FROM "Order lines" RETURNING ref',
        'SELECT 1; DROP TABLE "Order lines"',
        'WITH gone AS (DELETE FROM "Order lines" RETURNING ref) SELECT * FROM gone',
    ):
        with pytest.raises(AskewError, match="read-only"):
            askew.read(shop.url, query=query)
    assert len(askew.read(shop.url, table="Order lines")) == ROWS


def test_the_server_refuses_a_function_that_writes(postgresql):
    postgresql.run("CREATE SEQUENCE numbers")
    with pytest.raises(AskewError, match=r"cannot execute nextval\(\) in a read-only transaction"):
        askew.read(postgresql.url, query="SELECT nextval('numbers')")


def test_clear_errors(shop, monkeypatch):
    shop.run("CREATE TABLE unused (a int)")
    for options, message in (
        ({}, "with table or query.*Order lines, unused"),
        ({"table": "Order line"}, 'no table "Order line".*Did you mean "Order lines"'),
        ({"table": "unused"}, "unused has no rows"),
        ({"table": "a", "query": "b"}, "Give one of them"),
        ({"table": "unused", "sheet": 1}, "this is a database"),
        ({"query": "SELECT nothing_here FROM unused"}, "The query failed: [^\n]*nothing_here[^\n]*$"),
    ):
        with pytest.raises(AskewError, match=message):
            askew.scan(shop.url, **options)
    with pytest.raises(AskewError, match=r"\.csv or \.parquet"):
        askew.clean(shop.url, "drop", table="Order lines", output="tidy.xlsx")
    kind = shop.url.partition(":")[0]
    monkeypatch.setitem(sys.modules, f"adbc_driver_{kind}.dbapi", None)
    with pytest.raises(AskewError, match=rf"askew\[{kind}\]"):
        askew.scan(shop.url, table="unused")


def test_an_sqlite_file_is_never_made_or_replaced(sqlite):
    with pytest.raises(AskewError, match=r"no database absent\.db"):
        askew.scan("sqlite:///absent.db", table="orders")
    assert not Path("absent.db").exists()
    with pytest.raises(AskewError, match="is the input"):
        askew.scan(sqlite.with_orders().url, table="Order lines").report("shop.db")
    for options in ({}, {"table": "Order lines"}):
        with pytest.raises(AskewError, match=r"sqlite:///shop\.db"):
            askew.scan("shop.db", **options)


@pytest.mark.parametrize("password", ["hunter", "hun@ter", "hun/ter?", "hun%zter", "hun&ter", "hun%40ter"])
def test_no_error_shows_a_password(password):
    with socket.socket() as closed:
        closed.bind(("127.0.0.1", 0))
        host = f"127.0.0.1:{closed.getsockname()[1]}"
        for url, message in (
            (f"postgresql://ann:{password}@{host}/shop", "Cannot connect.*refused"),
            (f"postgresql+psycopg://{host}/shop?user=ann&password={password}", "Cannot connect.*refused"),
            (f"mysql://ann:{password}@{host}/shop", "cannot read mysql"),
            (Path(f"postgresql://ann:{password}@{host}/shop"), "path"),
        ):
            with pytest.raises(AskewError, match=message) as caught:
                askew.scan(url, table="orders")
            shown = "".join(traceback.format_exception(caught.value))
            assert "hun" not in shown and "ter@" not in shown


@given(st.text("ab1@:/?#&= ", min_size=1).filter(lambda text: "=" not in text or "?" not in text))
def test_a_password_is_escaped_for_the_driver(password):
    for rest in ("@db/shop", "@db:5432/shop?user=ann@example"):
        assert urls.Server.of(f"postgres://ann:{password}{rest}").uri == f"postgresql://ann:{quote(password, '')}{rest}"


def test_postgresql_types_and_names(postgresql):
    postgresql.run('CREATE SCHEMA "Sales"')
    postgresql.run("CREATE TYPE mood AS ENUM ('calm')")
    columns = {
        "12.5::numeric(8, 2)": Decimal("12.50"),
        "'NaN'::numeric(8, 2)": None,
        "0.1::numeric": 0.1,
        "12::numeric": 12,
        "12345678901234567890.25": Decimal("12345678901234567890.25"),
        "1.5::money": 1.5,
        f"'{uuid.UUID(int=5)}'::uuid": str(uuid.UUID(int=5)),
        "'12'::jsonb": "12",
        "'calm'::mood": "calm",
        "'a'::char(3)": "a",
        "'10.0.0.0/8'::cidr": "10.0.0.0/8",
        "'2024-03-01'::date": dt.date(2024, 3, 1),
        "'infinity'::timestamp": None,
        "'2024-03-01 12:00+02'::timestamptz": dt.datetime(2024, 3, 1, 10, tzinfo=dt.UTC),
        "'10:30'::time": dt.time(10, 30),
        "'1 day 2 s'::interval": dt.timedelta(1, 2),
        "ARRAY[1, 2]": [1, 2],
        "'x'::bytea": b"x",
        "true": True,
    }
    values = ", ".join(f'{value} AS "c ""{at}"' for at, value in enumerate(columns))
    postgresql.run(f'CREATE TABLE "Sales"."a.""b" AS SELECT {values}, n * 0.37 AS n FROM generate_series(1, 30) n')
    for name in ('Sales.a."b', '"Sales"."a.""b"'):
        table = askew.read(postgresql.url, table=name)
        assert table.row(0)[:-1] == tuple(columns.values())
    askew.clean(postgresql.url, "drop", table=name, limits={"n": (1, None)}, output="tidy.csv")
    askew.clean(postgresql.url, "drop", table=name, limits={"n": (1, None)}, output="tidy.parquet")
    askew.restore("tidy.parquet", "back.parquet")
    assert len(pl.read_csv("tidy.csv")) == 28
    assert_frame_equal(pl.read_parquet("back.parquet"), table)
    twice = askew.read(postgresql.url, query="SELECT 1 AS a, '-Infinity'::numeric AS a")
    assert twice.rows(named=True) == [{"a": 1, "a_2": -np.inf}]


@pytest.mark.parametrize("is_large", [False, True])
def test_sqlite_columns_take_the_type_of_all_their_cells(sqlite, small_memory, is_large, monkeypatch):
    monkeypatch.setattr("askew.files.databases.sqlite.BATCH_CELLS", 400)
    rng = np.random.default_rng(0)
    rows = [[f"2024-03-{at % 28 + 1:02}", rng.normal(50, 5), at % 7, None] for at in range(ROWS)]
    rows[900][1], rows[1_000][1], rows[-1][2:] = "4x.y", 5_000, [2.5, "late"]
    sqlite.run("CREATE TABLE t (day, mixed, whole, note)")
    sqlite.run(f"INSERT INTO t VALUES {', '.join(['(?, ?, ?, ?)'] * ROWS)}", [cell for row in rows for cell in row])
    if is_large:
        small_memory()
    with pytest.warns(askew.AskewWarning, match="text among its numbers"):
        table = askew.read(sqlite.url, table="t")
    assert table.row(-1) == (dt.date(2024, 3, 16), pytest.approx(rows[-1][1], rel=1e-14), 2.5, "late")
    assert askew.scan(sqlite.url, table="t").is_outlier[[900, 1_000]].all()
    askew.clean(sqlite.url, "clip", table="t", output="tidy.parquet")
    askew.restore("tidy.parquet", "back.parquet")
    assert float(pl.read_parquet("tidy.parquet")["mixed"][1_000]) < 100
    assert pl.read_parquet("back.parquet")["mixed"].gather([900, 1_000]).to_list() == ["4x.y", "5000"]


@pytest.mark.parametrize("is_large", [False, True])
@pytest.mark.parametrize("lazy", [pl.DataFrame.lazy, lambda table: duckdb.from_arrow(table.to_arrow())])
def test_lazy_tables(lazy, small_memory, is_large):
    if is_large:
        small_memory()
    result = askew.scan(lazy(orders()))
    assert_frame_equal(result.outliers, orders()[WRONG])
    assert any(note.startswith("Read in") for note in result.notes) == is_large
    assert askew.fit(lazy(orders())).check(lazy(orders())).is_outlier[WRONG]
    askew.clean(lazy(orders()), "drop", output="tidy.csv")
    assert len(pl.read_csv("tidy.csv")) == ROWS - 1
    with pytest.raises(AskewError, match="has no rows"):
        askew.scan(lazy(orders().clear()))


@given(
    st.lists(st.tuples(st.none() | st.text('a", \r\n'), st.integers(0, 9)), min_size=1),
    st.sampled_from(["drop", "blank"]),
)
def test_a_csv_export_restores_any_text(rows, action):
    table = pl.DataFrame(rows, {'a "b"': pl.String, "*": pl.Int64}, orient="row")
    askew.clean(table.lazy(), action, "iqr", columns=["*"], limits={"*": (3, 6)}, output="tidy.csv")
    askew.restore("tidy.csv", "back.csv")
    assert Path("back.csv").read_bytes() == table.write_csv().encode()


def test_a_large_query_runs_once(small_memory):
    small_memory()
    seen = []
    counted = orders().lazy().map_batches(lambda batch: seen.append(len(batch)) or batch)
    assert len(askew.scan(counted).clean("drop")) == ROWS - 1
    assert sum(seen) == ROWS


def test_duckdb_intervals_are_lengths_of_time():
    assert askew.read(duckdb.sql('SELECT 1 AS "a b", INTERVAL 2 DAY AS wait')).rows(named=True) == [
        {"a b": 1, "wait": dt.timedelta(2)}
    ]
