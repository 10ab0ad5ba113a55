"""H3K27me3-rich regions (Cai et al. 2021), which need no labels, and the genes that loop to them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.analysis.evidence.amplification import remove_amplified_signal
from core.genome.intervals import count_covered_bp, find_best_overlap, find_overlaps, merge_intervals
from core.genome.signal import Signal, SignalTrack
from core.models.shared.elements import get_assay_tracks
from core.models.shared.target_genes import find_anchor_targets
from core.models.shared.tss import get_tss
from core.models.silencer.peaks import list_assay_tracks
from core.runtime.cache import cache_on_disk, open_cache
from core.runtime.display import display_as_table
from core.runtime.errors import LoopscopeError
from core.runtime.memoization import memoize
from core.workspace.gene_search import get_gene_index
from core.workspace.genes import get_gene_table
from core.workspace.store import Workspace

RICH_REGIONS_KEY = "h3k27me3-rich"
RICH_REGIONS_NAME = "H3K27me3-rich regions"
H3K27ME3 = "H3K27me3"
STITCH_GAP_BP = 4_000
MIN_STITCHED_REGIONS = 20  # fewer give no curve to cut
_POLYCOMB_ASSAYS = (H3K27ME3, "H2AK119ub", "EZH2", "SUZ12", "RNF2", "RING1B")  # these are high in a true domain too
_STEP_BP = 1_000
_WINDOW_BP = 5_000
_MIN_DENSE_FRACTION = 0.7  # of windows with signal; the broad peaks of K562 and GM12878 touch under 0.4
_MAX_WINDOW_QUANTILE = 0.9999


@display_as_table()
@dataclass(frozen=True)
class RichRegions:
    """The H3K27me3-rich regions of a study, and their target genes.

    Attributes:
        regions: chrom, start, end, signal (summed over bases) and rank (1 has the most signal), in order of rank.
        targets: a row for each coding or measured gene and each anchor in a region that loops to its promoter:
            rank (the region's), gene, gene_id, chrom, start and end (the anchor's), tss, expression, and
            promoter_in_region (the TSS lies in a rich region itself). Empty without genes or loops.
        genome_fraction: the fraction of the genome that the regions cover.
    """

    regions: pd.DataFrame
    targets: pd.DataFrame
    genome_fraction: float


def get_h3k27me3_track(workspace: Workspace) -> str | None:
    """Return the name of the study's first H3K27me3 track, if it has one."""
    return get_assay_tracks(workspace).get(H3K27ME3)


@memoize(8)
@cache_on_disk
def find_h3k27me3_rich_regions(workspace: Workspace) -> RichRegions:
    """Return the regions of `get_rich_regions`, with the genes that loop to them."""
    regions = get_rich_regions(workspace)
    targets = find_rich_region_targets(workspace)
    names = gene_ids = pd.Series([], dtype="str").array
    if len(targets):
        index = get_gene_index(workspace)
        names = pd.array([index.get_unique_name(row) for row in targets["gene"].tolist()], dtype="str")
        gene_ids = index.genes["gene_id"].array.take(targets["gene"].to_numpy())
    targets.insert(2, "gene_id", gene_ids)
    genome_fraction = (regions["end"] - regions["start"]).sum() / sum(workspace.genome.sizes.values())
    return RichRegions(regions, targets.assign(gene=names), float(genome_fraction))


@memoize(8)
def get_rich_regions(workspace: Workspace) -> pd.DataFrame:
    """Return `RichRegions.regions`: the stitched peaks from the point where the ranked, scaled signal has slope 1."""
    if not (track_name := get_h3k27me3_track(workspace)):
        raise LoopscopeError(
            f"{RICH_REGIONS_NAME} need an H3K27me3 track. Add one to [tracks], as peaks or a bigWig, "
            'or set a track\'s `assay` to "H3K27me3".'
        )
    blacklist = workspace.table("blacklist") if workspace.has_part("blacklist") else None
    genome = workspace.genome
    sizes = {chrom: size for chrom, size in genome.sizes.items() if chrom != genome.resolve_chrom("chrM")}
    polycomb_tracks = list_assay_tracks(workspace, _POLYCOMB_ASSAYS)
    reference_names = [name for name in workspace.study.tracks if name not in polycomb_tracks]

    def compute_regions() -> pd.DataFrame:
        track, *reference_tracks = map(workspace.open_track, [track_name, *reference_names])
        return select_rich_regions(stitch_peaks(track, sizes, blacklist, reference_tracks))

    parts = [workspace.get_part(f"tracks/{name}") for name in [track_name, *reference_names]]
    return open_cache("rich-regions").get_or_compute((parts, sizes, blacklist), compute_regions)


def stitch_peaks(
    track: SignalTrack,
    sizes: dict[str, int],
    blacklist: pd.DataFrame | None = None,
    reference_tracks: Sequence[SignalTrack] = (),
) -> pd.DataFrame:
    """Join the peaks of `track` across gaps of up to `STITCH_GAP_BP`. Return chrom, start, end and signal.

    From a dense track, peaks are called first. Signal under `blacklist` is not counted, nor the
    background of the regions that `reference_tracks` show to be amplified.
    """
    signals = remove_amplified_signal(track, reference_tracks, sizes)
    signals = _call_broad_peaks(signals, sizes) or signals
    merged_blacklist = None if blacklist is None else merge_intervals(blacklist)[0]
    tables = []
    for chrom, signal in signals.items():
        edges = signal.edges.astype(np.int64)
        is_peak = np.diff(signal.area) > 0
        starts, ends = edges[:-1][is_peak], edges[1:][is_peak]
        is_first = np.ones(len(starts), bool)
        is_first[1:] = starts[1:] - ends[:-1] > STITCH_GAP_BP
        table = pd.DataFrame({"chrom": chrom, "start": starts[is_first], "end": ends[np.roll(is_first, -1)]})
        total = signal.integrate_to(table["end"]) - signal.integrate_to(table["start"])
        if merged_blacklist is not None:
            total -= _sum_signal_under(signal, table, merged_blacklist)
        tables.append(table.assign(signal=total))
    return pd.concat(tables, ignore_index=True)


def select_rich_regions(stitched: pd.DataFrame) -> pd.DataFrame:
    """Rank `stitched` by signal, scale both axes to [0, 1], and keep the rows from where the tangent has slope 1."""
    if len(stitched) < MIN_STITCHED_REGIONS or stitched["signal"].nunique() < 2:
        raise LoopscopeError(
            f"The H3K27me3 track has {len(stitched):,} separate peaks, and finding the richest needs "
            f"{MIN_STITCHED_REGIONS} that differ in size or height. Give genome-wide peaks or signal."
        )
    ranked = stitched.sort_values("signal", ascending=False, kind="stable", ignore_index=True)
    signal = ranked["signal"].to_numpy()
    # A line of slope 1 touches the convex curve where the curve lies furthest below the diagonal.
    region_count = np.argmax(np.linspace(1, 0, len(signal)) - (signal - signal[-1]) / np.ptp(signal)) + 1
    return ranked[:region_count].assign(rank=np.arange(1, region_count + 1))


def find_rich_region_targets(workspace: Workspace) -> pd.DataFrame:
    """Return `RichRegions.targets` without gene_id, and with `gene` as a row index of the genes table."""
    regions = get_rich_regions(workspace)
    if not (workspace.has_part("genes") and workspace.has_part("anchors")):
        columns = {"rank": 0, "gene": 0, "chrom": "", "start": 0, "end": 0, "tss": 0, "expression": 0.0}
        return pd.DataFrame(columns | {"promoter_in_region": False}, index=[])
    pairs = find_anchor_targets(workspace)
    anchors = workspace.table("anchors")[["chrom", "start", "end"]].iloc[pairs["anchor"]].reset_index(drop=True)
    genes = get_gene_table(workspace).assign(tss=get_tss(workspace)["tss"]).iloc[pairs["gene"]].reset_index(drop=True)
    region_indices = find_best_overlap(anchors, regions)
    targets = pd.concat([anchors, genes[["tss", "expression"]]], axis=1)
    targets.insert(0, "rank", regions["rank"].to_numpy()[region_indices])
    targets.insert(1, "gene", pairs["gene"].to_numpy())
    targets["promoter_in_region"] = has_tss_in_regions(genes, regions)
    return targets[(region_indices >= 0) & genes["notable"]].sort_values(["rank", "start", "tss"], ignore_index=True)


def has_tss_in_regions(genes: pd.DataFrame, regions: pd.DataFrame) -> np.ndarray:
    return count_covered_bp(genes.assign(start=genes["tss"], end=genes["tss"] + 1), regions) > 0


def _call_broad_peaks(signals: dict[str, Signal], sizes: dict[str, int]) -> dict[str, Signal] | None:
    """Return each chromosome's signal above background in its enriched windows, or None if `signals` are peaks.

    The background is the median window with signal, and an enriched window has over twice that.
    """
    edges = {chrom: np.append(np.arange(0, sizes[chrom], _STEP_BP), sizes[chrom]) for chrom in signals}
    margin = (_WINDOW_BP - _STEP_BP) // 2

    def compute_window_means(chrom: str, stride: int) -> np.ndarray:
        starts = edges[chrom][:-1:stride] - margin
        return signals[chrom].compute_means(starts, starts + _WINDOW_BP)

    sample = np.concatenate([compute_window_means(chrom, _WINDOW_BP // _STEP_BP) for chrom in signals])
    if np.count_nonzero(sample) < _MIN_DENSE_FRACTION * len(sample):
        return None
    low, background, max_mean = np.quantile(sample[sample != 0], [0.16, 0.5, _MAX_WINDOW_QUANTILE])
    # After subtraction of a control the background is near 0, so the threshold is two SDs of the noise above it.
    threshold = background + max(background, 2 * (background - low))
    peaks = {}
    for chrom in signals:
        # The cap keeps one pile-up of reads from setting the scale of the ranked curve.
        means = compute_window_means(chrom, 1).clip(max=max_mean)
        peaks[chrom] = Signal.from_steps(edges[chrom], np.where(means > threshold, means - background, 0))
    return peaks


def _sum_signal_under(signal: Signal, regions: pd.DataFrame, blacklist: pd.DataFrame) -> np.ndarray:
    """Return the signal that each of `regions`, all on the chromosome of `signal`, has under disjoint `blacklist`."""
    region_indices, blacklist_indices, shared_bp = find_overlaps(regions, blacklist)
    starts = np.maximum(regions["start"].to_numpy()[region_indices], blacklist["start"].to_numpy()[blacklist_indices])
    return np.bincount(
        region_indices, signal.integrate_to(starts + shared_bp) - signal.integrate_to(starts), len(regions)
    )
