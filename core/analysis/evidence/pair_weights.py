"""Weights that keep an amplified region from dominating a pile-up.

An amplified region has more reads, so more loops are called there, and weaker ones. Balancing corrects each pair's
counts, but neither the number of pairs nor their selection.
"""

import numpy as np
import pandas as pd
from numpy.lib.stride_tricks import sliding_window_view

from core.analysis.evidence.contact_values import ContactValues
from core.analysis.evidence.pileup import APA_FLANK_BINS, APA_WINDOW_BINS

CROWDING_RADIUS_BP = 2_500_000
_MAX_UNAMPLIFIED_DEPTH = 2  # compartments and mappability vary the depth by up to this factor


def compute_pair_weights(pairs: pd.DataFrame, contacts: ContactValues) -> np.ndarray:
    """Return a weight in (0, 1] for each of `pairs` (chrom, row, col).

    It is the crowding weight, times the inverse square of any read depth beyond twice the median pair's.
    """
    if pairs.empty:
        return np.ones(0)
    weights = compute_crowding_weights(pairs, contacts.resolution)
    depths = _measure_window_depths(pairs, contacts)
    depth_limit = _MAX_UNAMPLIFIED_DEPTH * max(_compute_weighted_median(depths, weights), 1)
    return weights / np.maximum(depths / depth_limit, 1) ** 2


def compute_crowding_weights(pairs: pd.DataFrame, resolution: int) -> np.ndarray:
    """Return a weight in (0, 1] for each pair, so that no locus counts for more than the median locus.

    A pair's locus is the pairs whose midpoints are within `CROWDING_RADIUS_BP` of its own.
    """
    midpoints = (pairs["row"] + pairs["col"]).to_numpy(np.int64) * resolution // 2
    midpoints += pd.factorize(pairs["chrom"])[0].astype(np.int64) << 40  # separates the chromosomes
    sorted_midpoints = np.sort(midpoints)
    neighbour_counts = sorted_midpoints.searchsorted(midpoints + CROWDING_RADIUS_BP, "right")
    neighbour_counts -= sorted_midpoints.searchsorted(midpoints - CROWDING_RADIUS_BP)
    # Weighting by the inverse count gives the median over loci, not over pairs.
    return np.minimum(_compute_weighted_median(neighbour_counts, 1 / neighbour_counts) / neighbour_counts, 1)


def _measure_window_depths(pairs: pd.DataFrame, contacts: ContactValues) -> np.ndarray:
    """Return the ratio of raw to balanced values in each pair's window, relative to the chromosome's median bin."""
    depths = np.empty(len(pairs))
    bins = pairs[["row", "col"]].to_numpy()
    for chrom, pair_indices in pairs.groupby("chrom").indices.items():
        divisors = contacts.get_bin_divisors(str(chrom))
        relative_divisors = np.where(divisors > 0, divisors / np.median(divisors[divisors > 0]), 1)
        windows = sliding_window_view(np.pad(relative_divisors, APA_FLANK_BINS, "symmetric"), APA_WINDOW_BINS)
        depths[pair_indices] = windows.mean(axis=1)[bins[pair_indices]].prod(axis=1)
    return depths


def _compute_weighted_median(values: np.ndarray, weights: np.ndarray) -> float:
    return float(np.quantile(values, 0.5, weights=weights, method="inverted_cdf"))
