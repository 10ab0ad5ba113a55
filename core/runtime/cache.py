"""The per-user disk cache of results, keyed by the content of their inputs and by the code's revision."""

import hashlib
import inspect
import shutil
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, wraps
from pathlib import Path
from typing import Any

from core.runtime.cache_files import get_cache_directory, read_entry, write_entry
from core.runtime.keys import compute_key

__all__ = ["ResultCache", "cache_on_disk", "get_cache_directory", "get_code_revision", "open_cache"]

_PACKAGE_DIRECTORY = Path(__file__).parents[1]


@dataclass(frozen=True)
class ResultCache:
    """A mapping from `inputs` to a result other than None. `inputs` is any value that `compute_key` accepts."""

    directory: Path

    def get(self, inputs: Any) -> Any:
        """Return the result for `inputs`, or None."""
        return read_entry(self._get_entry_path(inputs))

    def get_or_compute[Result](self, inputs: Any, compute_result: Callable[[], Result]) -> Result:
        entry_path = self._get_entry_path(inputs)
        if (result := read_entry(entry_path)) is None:
            result = compute_result()
            write_entry(entry_path, result)
        return result

    def __setitem__(self, inputs: Any, result: Any) -> None:
        write_entry(self._get_entry_path(inputs), result)

    def __contains__(self, inputs: Any) -> bool:
        return self._get_entry_path(inputs).exists()

    def clear(self) -> None:
        shutil.rmtree(self.directory)

    def _get_entry_path(self, inputs: Any) -> Path:
        return self.directory / compute_key(get_code_revision(), inputs)


def open_cache(name: str) -> ResultCache:
    return ResultCache(get_cache_directory(name))


def cache_on_disk[**P, R](function: Callable[P, R]) -> Callable[P, R]:
    """Share the results of `function` between processes. They must depend only on the content of its arguments."""

    @wraps(function)
    def call_cached(*args: P.args, **kwargs: P.kwargs) -> R:
        call = inspect.signature(function).bind(*args, **kwargs)
        call.apply_defaults()
        inputs = function.__module__, function.__qualname__, call.arguments
        # The list lets the result be None.
        return open_cache("derived").get_or_compute(inputs, lambda: [function(*args, **kwargs)])[0]

    return call_cached


@cache
def get_code_revision() -> str:
    """Return a hash of every file in the `core` package, which includes the shipped models."""
    digest = hashlib.sha256()
    for directory, subdirectory_names, file_names in _PACKAGE_DIRECTORY.walk():
        subdirectory_names[:] = sorted(set(subdirectory_names) - {"__pycache__"})
        for file_name in sorted(file_names):
            if not file_name.startswith("."):
                digest.update(file_name.encode() + (directory / file_name).read_bytes())
    return digest.hexdigest()
