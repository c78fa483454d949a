"""Scan a table in PostgreSQL, against pandas.read_sql and scikit-learn's forest.

Usage: bash -c 'source .ci/postgresql; python benchmarks/sources.py [ROWS]', with the extras postgresql and rivals.
Each side is a whole process, start-up included, and the best of two.
"""

import os
import sys
import uuid

from adbc_driver_postgresql import dbapi
from timing import in_new_process

ROWS = int(sys.argv[1]) if len(sys.argv) > 1 else 5_000_000
TABLE = f"askew_orders_{uuid.uuid4().hex[:8]}"
CREATE = f"""
    CREATE TABLE {TABLE} AS
    SELECT *, quantity * price AS total FROM (
        SELECT
            id,
            timestamp '2024-01-01' + id * interval '5 s' AS placed,
            (ARRAY['north', 'south', 'east', 'west'])[1 + floor(4 * random())] AS region,
            1 + floor(20 * random() * random())::int AS quantity,
            exp(2 + random() + random())::numeric(10, 2) AS price,
            10 * (random() + random() + random()) AS weight,
            500 * random() * random() AS distance
        FROM generate_series(1, {ROWS}) AS id
    ) AS drawn"""
URL = "import os; url = os.environ['ASKEW_POSTGRESQL']\n"
OURS = f"import askew; print(askew.scan(url, table='{TABLE}'))"
RIVAL = f"""
import pandas as pd
from sklearn.ensemble import IsolationForest
table = pd.read_sql('SELECT * FROM {TABLE}', url.replace('postgresql:', 'postgresql+psycopg2:'))
numbers = table[['quantity', 'price', 'weight', 'distance', 'total']]
print((IsolationForest(n_jobs=-1, random_state=0).fit_predict(numbers) < 0).sum())"""


def main():
    with dbapi.connect(os.environ["ASKEW_POSTGRESQL"], autocommit=True) as connection, connection.cursor() as cursor:
        cursor.execute("SELECT setseed(0)::text")
        cursor.execute(CREATE)
        try:
            cursor.execute(f"ALTER TABLE {TABLE} ADD PRIMARY KEY (id)")
            cursor.execute(f"VACUUM ANALYZE {TABLE}")
            ours, theirs = (min(in_new_process(URL + code) for _ in range(2)) for code in (OURS, RIVAL))
        finally:
            cursor.execute(f"DROP TABLE {TABLE}")
    print(f"{ROWS:,} rows, askew: {ours[0]:.1f} s, {ours[1]:.0f} MB, target 1,000 MB")
    print(f"read_sql and the forest: {theirs[0]:.1f} s, {theirs[1]:.0f} MB")
    print(f"{theirs[0] / ours[0]:.1f}x, target 5x")


if __name__ == "__main__":
    main()
