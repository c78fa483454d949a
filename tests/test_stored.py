"""Logs and reviews that released versions wrote. The files under stored/ never change."""

import gzip
from pathlib import Path

import pandas as pd
import pytest

import askew

FIRST = Path(__file__).parent / "stored/version-1"
COPIES = sorted(path for path in FIRST.glob("*/sales*") if not path.name.endswith(".changes.csv"))
TABLE_READERS = {".json": pd.read_json, ".parquet": pd.read_parquet, ".arrow": pd.read_feather, ".xlsx": pd.read_excel}


@pytest.mark.parametrize("copy", COPIES, ids=lambda path: f"{path.parent.name}-{path.name}")
def test_a_first_version_log_gives_the_original_back(copy, tmp_path):
    original, restored = FIRST / copy.name, tmp_path / copy.name
    askew.restore(copy, restored)
    if read := TABLE_READERS.get(copy.suffix):
        pd.testing.assert_frame_equal(read(restored), read(original))
    elif copy.suffix == ".gz":
        assert gzip.decompress(restored.read_bytes()) == gzip.decompress(original.read_bytes())
    else:
        assert restored.read_bytes() == original.read_bytes()


@pytest.mark.parametrize("review", ["review-from-scan.csv", "review-from-report.csv", "review-typed.csv"])
def test_a_first_version_review_still_applies(review, tmp_path):
    askew.clean(FIRST / "sales.csv", output=tmp_path / "out.csv", decisions=FIRST / review)
    assert (tmp_path / "out.csv").read_bytes() == (FIRST / "reviewed.csv").read_bytes()
