"""Silencer candidates that loop to a gene's promoter, and whether their ranking agrees with CRISPR."""

import numpy as np
import pandas as pd

from core.genome.intervals import compute_max_overlap_value
from core.models.enhancer_gene.crispr_pairs import UNKNOWN_GENE, load_tested_pairs
from core.models.shared.estimate import Estimate
from core.models.shared.precision import Ranking, sample_bootstrap_weights
from core.models.silencer.calls import get_selected_calls
from core.models.silencer.candidates import list_gene_candidates
from core.runtime.cache import cache_on_disk
from core.runtime.memoization import memoize
from core.workspace.promoters import MAX_TARGET_DISTANCE_BP
from core.workspace.store import Workspace

EVIDENCE_COLUMNS = ["percentile", "label", "mechanism_enrichment", "sequence_score", "loops"]
_EMPTY_CANDIDATES = pd.DataFrame(
    {"gene": 0, "chrom": "", "start": 0, "end": 0, "silencer_score": 0.0, "call": False, "mechanism": ""}
    | dict.fromkeys(EVIDENCE_COLUMNS, 0.0),
    [],
)


def get_scan_key(workspace: Workspace) -> tuple[str, float] | None:
    """Return what identifies the selected silencer calls in a cache key, or None without a scan."""
    calls = get_selected_calls(workspace)
    return (calls.run.id, -1 if calls.suppression_reason else calls.threshold) if calls else None


def find_silencer_candidates(
    workspace: Workspace, gene_indices: np.ndarray, max_distance_bp: int = MAX_TARGET_DISTANCE_BP
) -> pd.DataFrame:
    """Return gene, chrom, start, end, silencer_score, call, mechanism and the `EVIDENCE_COLUMNS` of
    `list_gene_candidates`. It is empty without a scan or loops.
    """
    if (calls := get_selected_calls(workspace)) is None:
        return _EMPTY_CANDIDATES
    candidates = list_gene_candidates(calls, gene_indices, max_distance_bp).rename(columns={"score": "silencer_score"})
    return candidates.loc[candidates["is_candidate"].to_numpy(bool), _EMPTY_CANDIDATES.columns]


def score_silencer_pairs(workspace: Workspace, pairs: pd.DataFrame) -> np.ndarray:
    """Return, for each tested pair, the best score of the gene's silencer candidates that it overlaps, or 0."""
    candidates = find_silencer_candidates(workspace, np.setdiff1d(pairs["gene"], UNKNOWN_GENE))
    return compute_max_overlap_value(pairs, candidates, "silencer_score", by="gene")


def is_silencer_ranking_validated(workspace: Workspace) -> bool:
    """Return whether the ranking beats distance on the study's pairs where CRISPR raised the gene.

    The 95% interval of the gain in AUPRC, from resampling genes, must lie above 0. Without such pairs it is False.
    """
    return workspace.has_part("crispr") and _compare_with_distance(workspace, get_scan_key(workspace))


@memoize(8)
@cache_on_disk
def _compare_with_distance(workspace: Workspace, _scan_key: tuple[str, float] | None) -> bool:
    pairs = load_tested_pairs(workspace)
    labels = pairs["raised"].to_numpy(bool)
    if labels.all() or not labels.any():
        return False
    weights = sample_bootstrap_weights(pairs["symbol"].fillna(pairs["gene_id"]))
    silencer_auprc, distance_auprc = (
        Ranking(scores, labels).compute_average_precision(weights)
        for scores in (score_silencer_pairs(workspace, pairs), (1 / (1 + pairs["distance"])).fillna(0).to_numpy())
    )
    return bool(Estimate.from_bootstrap(silencer_auprc - distance_auprc).low > 0)
