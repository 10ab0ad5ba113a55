"""Analysis requests whose results are stored in the user's disk cache."""

import importlib
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any

from core.analysis.evidence.region_sets import RegionSet
from core.runtime.cache import open_cache
from core.runtime.errors import LoopscopeError
from core.runtime.keys import compute_key
from core.workspace.store import Workspace

LARGE_FILE_BYTES = {"contact_enrichment": 20 * 10**6, "motif_enrichment": 200 * 10**6}
"""An analysis that reads a source file above its size here runs in a background process. A matrix is compressed."""

_REPORTS_MODULE = "core.analysis.evidence.reports"
_PREFERRED_RESOLUTIONS = (10_000, 5_000, 25_000)
_SOURCE_FILES_BY_ANALYSIS = {"contact_enrichment": ("contacts",), "motif_enrichment": ("genome", "motifs")}


@dataclass(frozen=True)
class AnalysisRequest:
    """A call of the function named `analysis` in `core.analysis.evidence.reports`."""

    workspace: Workspace
    analysis: str
    sets: tuple[RegionSet, ...]
    options: dict[str, Any] = field(default_factory=dict)

    @cached_property
    def key(self) -> str:
        """The hash of the request and of the source files that it reads. Raise if one changed since the build."""
        checksums = self.workspace.manifest.checksums
        # The workspace covers each file that has a checksum. Format 1 may record none for `motifs`.
        return compute_key(self, [path for path in self._require_source_files() if path not in checksums])

    @property
    def is_slow(self) -> bool:
        sizes = [path.stat().st_size for path in self._require_source_files()]
        has_large_file = any(size > LARGE_FILE_BYTES[self.analysis] for size in sizes)
        return has_large_file and self.key not in open_cache("evidence")

    def compute_result(self) -> Any:
        result = open_cache("evidence").get_or_compute(self.key, self._run_analysis)
        if self.analysis == "contact_enrichment":  # a cached result may have been computed in advance, with no record
            importlib.import_module(_REPORTS_MODULE).record_apa(self.workspace, result)
        return result

    def create_token(self) -> str:
        """Cache this request and return an opaque token that a worker can load it by."""
        token = self.key
        open_cache("requests")[token] = self
        return token

    def _run_analysis(self) -> Any:
        function = getattr(importlib.import_module(_REPORTS_MODULE), self.analysis)
        sets = [self.sets] if self.analysis == "contact_enrichment" else self.sets
        result = function(self.workspace, *sets, **self.options)
        self._require_source_files()  # a file replaced meanwhile must not be cached under the old key
        return result

    def _require_source_files(self) -> list[Path]:
        paths = (getattr(self.workspace.study, name) for name in _SOURCE_FILES_BY_ANALYSIS.get(self.analysis, ()))
        return [self.workspace.require_source_file(path) for path in paths if path]


def list_apa_resolutions(workspace: Workspace) -> list[int]:
    """List the resolutions to offer for APA, the default first."""
    resolutions = workspace.get_part("contacts").report.details["resolutions"] if workspace.has_part("contacts") else []
    return [bp for bp in _PREFERRED_RESOLUTIONS if bp in resolutions] or resolutions


def compute_request_from_token(token: str) -> None:
    request = open_cache("requests").get(token)
    if request is None:
        raise LoopscopeError("This request has expired. Reload the page.")
    request.compute_result()
