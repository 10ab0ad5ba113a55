"""Signal and sequence in windows about sites. A site is a row with `chrom` and `centre`."""

from collections.abc import Callable, Iterator, Sequence

import numpy as np
import pandas as pd

from core.genome.ranges import expand_ranges
from core.genome.signal import Signal
from core.io.sequence import GenomeSequence
from core.io.tracks import BigWig
from core.runtime.file_hashes import FileVersion, get_file_version
from core.runtime.memoization import memoize
from core.workspace.anchor_labels import WINDOW_BP
from core.workspace.store import Workspace

HALF_WINDOW_BP = WINDOW_BP // 2
SITE_WINDOW_EDGES = np.array([-HALF_WINDOW_BP, HALF_WINDOW_BP])
_CONTEXT_RADII_BP = np.array([50, 150, 300, 600, 1_200, 2_500, 5_000, 10_000, 30_000, 100_000, 500_000])
CONTEXT_EDGES = np.concatenate([-_CONTEXT_RADII_BP[::-1], _CONTEXT_RADII_BP])
UNKNOWN_BASE = 4
_BASE_CODES = np.full(256, UNKNOWN_BASE, np.uint8)
_BASE_CODES[list(b"ACGT")] = range(4)
_WINDOW_BATCH_SIZE = 60_000  # windows of each track that stay in the CPU cache until they are transposed
_BLOCK_BP = 50_000  # windows in one block share a bigWig read

ScaleFunction = Callable[[np.ndarray], np.ndarray]


def group_sites_by_chromosome(sites: pd.DataFrame) -> Iterator[tuple[str, np.ndarray, np.ndarray]]:
    """Yield each chromosome with its site indices and centres, sorted by position for faster searches."""
    centre = sites["centre"].to_numpy()
    for chrom, site_indices in sites.groupby("chrom", observed=True).indices.items():
        site_indices = site_indices[np.argsort(centre[site_indices], kind="stable")]
        yield str(chrom), site_indices, centre[site_indices]


def sample_genome_positions(workspace: Workspace, track: str, count: int) -> pd.DataFrame:
    """Return about `count` evenly spaced sites on the chromosomes where `track` has data."""
    sizes = workspace.genome.sizes
    chroms = [chrom for chrom in workspace.open_track(track).chroms if chrom in sizes]
    step_bp = sum(sizes[chrom] for chrom in chroms) / count
    centres = [np.arange(0, sizes[chrom], step_bp).astype(np.int64) for chrom in chroms]
    codes = np.repeat(np.arange(len(chroms)), list(map(len, centres)))
    return pd.DataFrame(
        {"chrom": pd.Categorical.from_codes(codes, pd.Index(chroms)), "centre": np.concatenate(centres)}
    )


def compute_window_means(
    workspace: Workspace, tracks: Sequence[str], sites: pd.DataFrame, edges: np.ndarray
) -> np.ndarray:
    """Each track's mean between consecutive `edges` about each centre: (sites, windows, tracks)."""
    means = np.empty((len(sites), len(edges) - 1, len(tracks)), np.float32)
    stored_tracks = [workspace.open_track(name) for name in tracks]
    batch_size = _WINDOW_BATCH_SIZE // len(edges)
    for chrom, site_indices, centre in group_sites_by_chromosome(sites):
        signals = [track.get_signal(chrom) for track in stored_tracks]
        for start in range(0, len(centre), batch_size):
            positions = edges[:, None] + centre[start : start + batch_size]
            batch_means = np.empty((len(tracks), len(edges) - 1, positions.shape[1]), np.float32)
            for column, signal in enumerate(signals):
                batch_means[column] = np.diff(signal.integrate_to(positions), axis=0) / np.diff(edges)[:, None]
            means[site_indices[start : start + batch_size]] = batch_means.T
    return means


def read_per_base_signal(
    workspace: Workspace, track: str, chrom: str, centre: np.ndarray, scale: ScaleFunction
) -> np.ndarray:
    """A track at every base of the windows about sorted centres, after `scale`: (sites, 600)."""
    stored_track = workspace.open_track(track)
    source_path = workspace.study.tracks[track].verbatim_path
    if stored_track.exact or source_path is None:
        return _rasterise_windows(stored_track.get_signal(chrom), centre - HALF_WINDOW_BP, scale)
    bigwig = BigWig(workspace.require_source_file(source_path))
    blocks = []
    for starts in np.split(centre - HALF_WINDOW_BP, np.flatnonzero(np.diff(centre // _BLOCK_BP)) + 1):
        values = bigwig.read_values(chrom, int(starts[0]), int(starts[-1]) + WINDOW_BP)
        blocks.append(np.lib.stride_tricks.sliding_window_view(values, WINDOW_BP)[starts - starts[0]])
    return scale(np.concatenate(blocks))


def _rasterise_windows(signal: Signal, starts: np.ndarray, scale: ScaleFunction) -> np.ndarray:
    """Expand a step function to per-base windows, applying `scale` once per step rather than per base."""
    step_count = len(signal.edges) - 1
    first, last = np.searchsorted(
        signal.edges, np.clip([starts, starts + WINDOW_BP], 0, None).astype(np.uint32), "right"
    )
    # Step -1 precedes the first edge, and step `step_count` is unbounded on the right.
    window_index, step = expand_ranges(np.where(starts < 0, 0, first) - 1, last)
    valid_mask = (step >= 0) & (step < step_count)
    clipped_step = np.clip(step, 0, step_count - 1)
    values = (
        valid_mask
        * (signal.area[clipped_step + 1] - signal.area[clipped_step])
        / (signal.edges[clipped_step + 1] - signal.edges[clipped_step])
    )
    step_starts = np.where(step < 0, 0, np.maximum(signal.edges[np.maximum(step, 0)] - starts[window_index], 0))
    widths = np.diff(window_index * WINDOW_BP + step_starts, append=len(starts) * WINDOW_BP)
    return np.repeat(scale(values.astype(np.float32)), widths).reshape(-1, WINDOW_BP)


def encode_bases(sequences: Sequence[str]) -> np.ndarray:
    """Upper-case sequences of one length, as 0 to 3 for ACGT and `UNKNOWN_BASE` for any other letter.

    >>> encode_bases(["ACNT"])
    array([[0, 1, 4, 3]], dtype=uint8)
    """
    letters = np.frombuffer("".join(sequences).encode("ascii", "replace"), np.uint8)
    return _BASE_CODES[letters].reshape(len(sequences), -1)


def open_study_genome(workspace: Workspace) -> GenomeSequence:
    """Open the study's genome. Raise `FileError` if the file has moved or changed since the build."""
    return _open_genome(get_file_version(workspace.require_source_file(workspace.study.get_files()["genome"])))


@memoize(2)
def _open_genome(file_version: FileVersion) -> GenomeSequence:
    return GenomeSequence(file_version.path)


def read_window_bases(genome: GenomeSequence, sites: pd.DataFrame, width_bp: int = WINDOW_BP) -> np.ndarray:
    """Return the bases about each site's centre, as `encode_bases` gives them: (sites, `width_bp`)."""
    site_positions = zip(sites["chrom"].tolist(), (sites["centre"] - width_bp // 2).tolist(), strict=True)
    return encode_bases([genome.fetch_bases(chrom, start, start + width_bp) for chrom, start in site_positions])
