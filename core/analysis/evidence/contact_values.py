"""A contact matrix at one resolution, read as raw, balanced, or observed over expected."""

from collections.abc import Iterator
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np

from core.io.contacts import BALANCING_PRIORITY, ContactMatrix, Pixels, list_contact_files
from core.runtime.cache import open_cache
from core.runtime.errors import LoopscopeError

AUTO = "auto"
BALANCED = "balanced"
COVERAGE = "coverage"


@dataclass(frozen=True)
class ContactValues:
    """`norm` is none, coverage (computed here), a vector stored in the file, balanced (the preferred one), or auto.

    auto has the values of balanced, and also `weights_pairs`.

    With `expected`, each pixel is divided by its diagonal's mean over the bins that have contacts.
    """

    matrix: ContactMatrix
    resolution: int
    norm: str = AUTO
    expected: bool = False
    _coverage_weights: dict[str, np.ndarray] = field(default_factory=dict, init=False, repr=False, compare=False)

    @cached_property
    def method(self) -> str:
        stored_norms = self.matrix.list_normalisations(self.resolution)
        if self.norm.lower() in (AUTO, BALANCED):
            norms = (name for name in BALANCING_PRIORITY if name in stored_norms)
            return next((name for name in norms if self._has_weights(name)), COVERAGE)
        methods = {name.lower(): name for name in ("none", COVERAGE, *stored_norms)}
        if self.norm.lower() not in methods:
            raise LoopscopeError(
                f"{self.matrix.path.name} has no “{self.norm}” normalisation at {self.resolution:,} bp. "
                f"Choose one of: {', '.join([AUTO, 'none', BALANCED, COVERAGE, *stored_norms])}."
            )
        return methods[self.norm.lower()]

    @cached_property
    def chroms(self) -> list[str]:
        return self.matrix.list_chroms_with_data(self.resolution)

    @cached_property
    def balanced_chroms(self) -> list[str]:
        """The chromosomes on which `method` gives values. On the others contacts are missing, not zero."""
        if self.method in ("none", COVERAGE):
            return self.chroms
        return self.matrix.list_balanced_chroms(self.method, self.resolution)

    @property
    def weights_pairs(self) -> bool:
        """Whether pile-ups down-weight the pairs of amplified and crowded loci."""
        return self.norm.lower() == AUTO

    @property
    def unit(self) -> str:
        unit = "observed / expected" if self.expected else "contacts"
        return unit if self.method == "none" else f"{unit} ({self.method}-balanced)"

    def iter_pixels_in_ranges(
        self, chrom: str, starts: np.ndarray, ends: np.ndarray, max_diagonals: np.ndarray
    ) -> Iterator[Pixels]:
        """Yield the pixels of each bin range [start, end), up to its entry of `max_diagonals`."""
        weights = self._get_coverage_weights(chrom) if self.method == COVERAGE else None
        means = self._compute_diagonal_means(chrom, int(max_diagonals.max()), weights) if self.expected else None
        for start, end, max_diagonal in zip(starts, ends, max_diagonals, strict=True):
            for row, col, value in self._iter_pixels(chrom, start, end, max_diagonal, weights):
                yield Pixels(row, col, value if means is None else value / means[col - row])

    def get_valid_bins(self, chrom: str) -> np.ndarray | None:
        """Return a mask of the bins that `method` does not mask, or None for raw counts, which mask nothing."""
        return None if self.method == "none" else self.get_bin_divisors(chrom) > 0

    def get_bin_divisors(self, chrom: str) -> np.ndarray:
        """Return what balancing divides each bin's counts by, or 0 for a masked bin. `method` must not be none."""
        if self.method != COVERAGE:
            return self.matrix.get_bin_divisors(self.method, self.resolution)[chrom]
        weights = self._get_coverage_weights(chrom)
        return np.divide(1, weights, out=np.zeros(len(weights)), where=weights > 0)

    def count_bins(self, chrom: str) -> int:
        return -(-self.matrix.sizes.get(chrom, 0) // self.resolution)

    def _has_weights(self, norm: str) -> bool:
        return not set(self.chroms).isdisjoint(self.matrix.list_balanced_chroms(norm, self.resolution))

    def _iter_pixels(
        self, chrom: str, start: int, end: int, max_diagonal: int | None, weights: np.ndarray | None
    ) -> Iterator[Pixels]:
        resolution = self.resolution
        stored_norm = "none" if self.method == COVERAGE else self.method
        for row, col, value in self.matrix.iter_pixels(
            chrom, resolution, start * resolution, end * resolution, norm=stored_norm, max_bins=max_diagonal
        ):
            if weights is not None:
                value = value * weights[row] * weights[col]
                row, col, value = row[value > 0], col[value > 0], value[value > 0]
            if len(row):
                yield Pixels(row, col, value)

    def _get_coverage_weights(self, chrom: str) -> np.ndarray:
        if chrom not in self._coverage_weights:
            self._coverage_weights[chrom] = open_cache("coverage").get_or_compute(
                (list_contact_files(self.matrix.path), self.resolution, chrom),
                lambda: self._compute_coverage_weights(chrom),
            )
        return self._coverage_weights[chrom]

    def _compute_coverage_weights(self, chrom: str) -> np.ndarray:
        """Compute Juicer's VC_SQRT weights, which unlike VC do not overcorrect amplified regions.

        Bins with at most a tenth of the median coverage get weight 0, to avoid inflating them.
        """
        bin_count = self.count_bins(chrom)
        coverage = np.zeros(bin_count)
        for row, col, value in self._iter_pixels(chrom, 0, bin_count, None, None):
            coverage += np.bincount(row, value, bin_count) + np.bincount(col, value * (row != col), bin_count)
        median = np.median(coverage[coverage > 0])
        return np.sqrt(np.divide(median, coverage, out=np.zeros(bin_count), where=coverage > median / 10))

    def _compute_diagonal_means(self, chrom: str, max_diagonal: int, weights: np.ndarray | None) -> np.ndarray:
        bin_count = self.count_bins(chrom)
        sums = np.zeros(max_diagonal + 1)
        covered = np.zeros(bin_count)
        for row, col, value in self._iter_pixels(chrom, 0, bin_count, max_diagonal, weights):
            sums += np.bincount(col - row, value, max_diagonal + 1)
            covered[row] = covered[col] = 1
        # The number of covered cells on each diagonal is the autocorrelation of the covered bins.
        cell_counts = np.fft.irfft(np.abs(np.fft.rfft(covered, 2 * bin_count)) ** 2)[: max_diagonal + 1].round()
        return sums / np.maximum(cell_counts, 1)
