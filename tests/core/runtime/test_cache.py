import os
from concurrent.futures import ThreadPoolExecutor

import pytest

from core.runtime import cache, cache_files
from core.runtime.read_only import enforce_read_only


@pytest.fixture
def result_cache(tmp_path, monkeypatch):
    monkeypatch.setenv("LOOPSCOPE_CACHE", str(tmp_path / "cache"))
    return cache.open_cache("results")


def test_result_is_reused_until_the_code_changes(result_cache, tmp_path, monkeypatch):
    weights_path = tmp_path / "package" / "models" / "weights.safetensors"
    weights_path.parent.mkdir(parents=True)
    weights_path.write_text("old")
    monkeypatch.setattr(cache, "_PACKAGE_DIRECTORY", tmp_path / "package")
    monkeypatch.setattr(cache, "get_code_revision", cache.get_code_revision.__wrapped__)
    with enforce_read_only():
        assert result_cache.get_or_compute("input", lambda: 1) == 1
    assert result_cache.get_or_compute("input", lambda: 2) == 1
    weights_path.write_text("new")
    assert result_cache.get_or_compute("input", lambda: 3) == 3


def test_truncated_entry_is_recomputed(result_cache):
    result_cache["input"] = "a" * 100
    (entry_path,) = result_cache.directory.glob("[!.]*")
    for byte_count in (50, 0):
        os.truncate(entry_path, byte_count)
        assert result_cache.get_or_compute("input", lambda: "b" * 100) == "b" * 100


def test_concurrent_writers_leave_a_whole_entry_and_no_lock_or_database(result_cache):
    def write_and_read(value):
        result_cache["input"] = bytes([value]) * 10**6
        entry = result_cache.get("input")
        return entry == entry[:1] * 10**6

    with ThreadPoolExecutor(4) as pool:
        assert all(pool.map(write_and_read, range(40)))
    assert len(list(result_cache.directory.iterdir())) == 2  # the entry and the eviction marker
    assert result_cache.directory.stat().st_mode & 0o777 == 0o700


def test_least_recently_used_entry_is_evicted(result_cache, monkeypatch):
    monkeypatch.setattr(cache_files, "MAX_CACHE_BYTES", 2500)
    result_cache["used"] = result_cache["unused"] = b"a" * 1000
    for path in result_cache.directory.iterdir():
        os.utime(path, (0, 0))
    result_cache.get("used")
    result_cache["new"] = b"a" * 1000
    assert [name in result_cache for name in ("used", "unused", "new")] == [True, False, True]


@pytest.mark.usefixtures("result_cache")
def test_a_decorated_function_runs_once_for_each_argument_even_if_it_returns_none():
    arguments = []
    append_argument = cache.cache_on_disk(lambda value=1: arguments.append(value))
    assert [append_argument(1), append_argument(2), append_argument(value=2), append_argument()] == [None] * 4
    assert arguments == [1, 2]
