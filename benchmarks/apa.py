"""Aggregate peak analysis.

Random pairs 0.3 to 2 Mb apart on GM12878's chr21 at 10 kb, against cooltools 0.7.1, each on one core, on raw counts.
Times run from opening the files to the summed windows; Loopscope's include its shifted control.
The large matrix is simulated.
"""

import json
import shutil
from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
import pandas as pd

from benchmarks.harness import DATA_DIRECTORY, Row, measure_min_seconds, run_command
from benchmarks.peers import run_peer
from core.analysis.evidence.apa import aggregate_files
from core.io import contacts
from core.preprocessing.demo.contacts import write_contacts
from core.preprocessing.demo.layout import generate_chromosomes
from core.preprocessing.demo.scale import Scale
from core.runtime.cache import open_cache

MATRIX = DATA_DIRECTORY / "expression" / "GM12878" / "hic" / "GM12878_chr21.10kb.cool"
CHR1_SCALE = Scale(
    chromosome_mb=(249,), contact_resolutions=(5_000,), max_contact_distance_bp=10**7, contact_depth=1_000
)


def measure() -> Iterator[Row]:
    with TemporaryDirectory() as name:
        directory = Path(name)
        for count in (100, 100_000):
            yield _compare_with_cooltools(MATRIX, _write_random_pairs(directory, "chr21", 16e6, 45e6, count), count)
        yield _compare_default_with_raw_counts(_write_random_pairs(directory, "chr21", 16e6, 45e6, 100_000))
        yield _compare_balanced_values(directory)
        yield _measure_large_matrix(directory)


def _write_random_pairs(directory: Path, chrom: str, start_bp: float, end_bp: float, count: int) -> Path:
    rng = np.random.default_rng(0)
    left = rng.choice(int(end_bp - start_bp), count, replace=False) + int(start_bp)
    right = left + rng.integers(310_000, 2_000_000, count)
    table = pd.DataFrame({0: chrom, 1: left, 2: left + 1, 3: chrom, 4: right, 5: right + 1})
    table.to_csv(path := directory / f"{chrom}-{count}.bedpe", sep="\t", header=False, index=False)
    return path


def _compare_with_cooltools(matrix: Path, loops: Path, count: int) -> Row:
    def compute_pile_up() -> np.ndarray:
        contacts._open_matrix_file.cache_clear()
        return aggregate_files(matrix, [loops], norm="none")[0].loops.total

    seconds = measure_min_seconds(compute_pile_up)
    peer = run_peer("pile_up", matrix, loops, "raw", 3 if count < 1000 else 1)
    equality_text = (
        "the same pile-up" if np.allclose(compute_pile_up(), peer["total"], rtol=1e-12) else "ANOTHER pile-up"
    )
    baseline = f"cooltools: {peer['seconds']:.2f} s, {equality_text}"
    return Row(f"{count:,} pairs", f"{seconds:.3f} s, {peer['seconds'] / seconds:.1f}× faster", baseline)


def _compare_default_with_raw_counts(loops: Path) -> Row:
    def aggregate_by_default() -> None:
        open_cache("coverage").clear()
        aggregate_files(MATRIX, [loops])

    seconds = measure_min_seconds(aggregate_by_default)
    raw_seconds = measure_min_seconds(lambda: aggregate_files(MATRIX, [loops], norm="none"))
    return Row(
        "100,000 pairs by default, with coverage computed", f"{seconds / raw_seconds:.1f}× as long", "raw counts"
    )


def _compare_balanced_values(directory: Path) -> Row:
    matrix = Path(shutil.copyfile(MATRIX, directory / "balanced.cool"))
    loops = _write_random_pairs(directory, "chr21", 9e6, 45e6, 1000)
    relative_differences = []
    peer_means = [run_peer("pile_up", matrix, loops, mode, 1)["mean"] for mode in ("balanced", "expected")]
    for expected, mean in enumerate(peer_means):
        (result,) = aggregate_files(matrix, [loops], norm="weight", expected=bool(expected))
        relative_differences.append(f"{np.abs(result.loops.mean / mean - 1).max():.0e}")
    return Row(
        "Largest relative difference of the mean window, with masked bins: balanced; observed / expected",
        "; ".join(relative_differences),
        "cooltools",
    )


def _measure_large_matrix(directory: Path) -> Row:
    rng = np.random.default_rng(0)
    matrix = directory / "chr1.mcool"
    write_contacts(matrix, generate_chromosomes(CHR1_SCALE, rng), CHR1_SCALE, rng)
    pixels = sum(len(chunk.row) for chunk in contacts.ContactMatrix(matrix).iter_pixels("chr1", 5_000))
    loops = _write_random_pairs(directory, "chr1", 1e6, 246e6, 100_000)
    usage = run_command("apa", matrix, loops, "--resolution", 5_000, "--norm", "balanced", "--expected", "--json")
    description = f"{json.loads(usage.output)['pairs']:,} pairs on 249 Mb at 5 kb, {pixels / 1e6:.0f} million pixels"
    return Row(f"`loopscope apa`, observed / expected, {description}", f"{usage.seconds:.0f} s, {usage.peak_gb:.2f} GB")
