"""The cache of compiled kernels only ever saves time."""

import numba
import pytest
from numba.core.caching import FunctionCache, IndexDataCacheFile

from askew.kernels import jit


def double(x):
    return 2 * x


def loads_from_the_cache():
    compiled = jit.kernel(double)
    assert compiled(21) == 42
    return bool(compiled.stats.cache_hits)


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path))
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))
    return tmp_path


DAMAGE = {
    "empty": lambda data: b"",
    "cut off": lambda data: data[: len(data) // 2],
    "garbage": lambda data: bytes(range(256)),
    "zeroed in part": lambda data: data[: len(data) // 4] + bytes(64) + data[len(data) // 4 + 64 :],
}


@pytest.mark.parametrize("damage", DAMAGE)
@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
def test_a_damaged_cache_is_rebuilt(folder, suffix, damage):
    assert not loads_from_the_cache()
    [path] = folder.rglob(f"*.{suffix}")
    path.write_bytes(DAMAGE[damage](path.read_bytes()))
    assert not loads_from_the_cache()
    assert loads_from_the_cache()


def test_a_cache_that_cannot_be_written_is_passed_over(monkeypatch):
    def full(*_):
        raise OSError("No space left on device")

    monkeypatch.setattr(IndexDataCacheFile, "save", full)
    assert not loads_from_the_cache()
    assert not loads_from_the_cache()


def test_numba_caches_by_itself_if_its_private_methods_are_gone(monkeypatch):
    monkeypatch.setattr(jit, "FunctionCache", object)
    assert type(jit.kernel(double)._cache) is FunctionCache
    assert not loads_from_the_cache()
    assert loads_from_the_cache()
