"""The difference between two studies: the one result behind the page, the command and the API."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np
import pandas as pd

from core.analysis.differential.features import Edges, TrackSignal, build_edges, compute_activity, measure_pair
from core.analysis.differential.model import (
    compute_element_inputs,
    compute_gene_features,
    get_shipped_correlation,
    load_shipped_weights,
    predict_change,
)
from core.analysis.differential.observed import compare_expression
from core.analysis.differential.pairing import StudyPair, pair_studies, require_same_assembly, select_common_assays
from core.analysis.differential.replicates import (
    ReplicatedTrack,
    describe_intervals,
    estimate_margins,
    list_replicated_tracks,
)
from core.runtime.cache import open_cache
from core.runtime.display import display_as_table
from core.runtime.errors import LoopscopeError
from core.runtime.memoization import memoize
from core.workspace.analysis_records import record_analysis
from core.workspace.gene_search import find_gene, get_gene_index
from core.workspace.store import Workspace

GAINED, LOST, SHARED = ELEMENT_STATUSES = ("gained", "lost", "shared")
PREDICTED = "predicted_log2_fold_change"
OBSERVED = "observed_log2_fold_change"
# A gained or lost element differs by this much activity, summed over the assays, and by this factor.
MIN_ACTIVITY_CHANGE = 1.5
MIN_ACTIVITY_RATIO = 2
_MIN_CORRELATION_GENES = 10


@display_as_table()
@dataclass(frozen=True, eq=False)
class StudyDifference:
    """Study A against study B. Fold changes are A over B, and a gained element is more active in A.

    It is shared between callers and must not be mutated. Chromosomes have A's names.

    Attributes:
        workspaces: A and B.
        assays: the assays that were compared.
        genes: one row for each coding or measured gene, largest absolute predicted change first, indexed by its row
            in A's genes table. Columns: gene_id, gene, chrom, tss; predicted_log2_fold_change, with its 95% interval
            low and high (NaN without replicates); observed_log2_fold_change, expression_a and expression_b (NaN
            without RNA-seq); and promoter, gained, lost and shared, which sum to the prediction.
        elements: one row for each element of either study, in genome order. Columns: chrom, start, end, summit;
            activity_a and activity_b (0 at background, about 4 at most); status; and gene_id, gene and contribution
            for the gene whose prediction it changes most.
        edges: gene (a row of A's genes table), element, input_a and input_b, sorted by gene.
        interval_note: where the intervals come from, or that there is no test.
        notes: what else was left out or rescaled.
    """

    workspaces: tuple[Workspace, Workspace]
    assays: tuple[str, ...]
    genes: pd.DataFrame
    elements: pd.DataFrame
    edges: pd.DataFrame
    interval_note: str
    notes: tuple[str, ...]

    @cached_property
    def names(self) -> tuple[str, str]:
        """The studies' names, with a suffix if they are equal."""
        name_a, name_b = (workspace.study.name for workspace in self.workspaces)
        return (f"{name_a} (A)", f"{name_b} (B)") if name_a == name_b else (name_a, name_b)

    @property
    def title(self) -> str:
        return " over ".join(self.names)

    @property
    def has_intervals(self) -> bool:
        return bool(self.genes["low"].notna().any())

    @property
    def has_observed_changes(self) -> bool:
        return bool(self.genes[OBSERVED].notna().any())

    @cached_property
    def correlation(self) -> float | None:
        """Pearson's r of predicted and observed changes, or None if too few were observed or either is constant."""
        changes = self.genes[[PREDICTED, OBSERVED]].dropna()
        if len(changes) < _MIN_CORRELATION_GENES or not changes.std().all():
            return None
        return float(changes[PREDICTED].corr(changes[OBSERVED]))

    @property
    def accuracy(self) -> str:
        """State the accuracy in these studies if it can be measured, and otherwise in the benchmark."""
        assays = " and ".join(self.assays)
        if self.correlation is not None:
            return (
                f"From {assays} alone, predicted and observed changes correlate at r = {self.correlation:.2f} "
                f"over {self.genes[OBSERVED].count():,} genes."
            )
        if (correlation := get_shipped_correlation(self.assays)) is None:
            return f"The accuracy of predictions from {assays} has not been measured."
        return (
            f"From peaks of {assays}, predicted and observed changes between K562 and GM12878 correlate at "
            f"r = {correlation:.2f}. Expect less between similar samples."
        )

    def count_elements(self) -> dict[str, int]:
        """Count the elements of each status."""
        return {status: int((self.elements["status"] == status).sum()) for status in ELEMENT_STATUSES}

    def get_gene(self, gene: str) -> pd.Series:
        """Return the row of `genes` for the symbol or id `gene`."""
        record = find_gene(self.workspaces[0], gene)
        if record.row not in self.genes.index:
            raise LoopscopeError(
                f"{record.symbol} is not compared. That needs a coding or measured gene, on a chromosome where both "
                f"studies have {' and '.join(self.assays)}."
            )
        return self.genes.loc[record.row]

    def get_gene_elements(self, gene: str) -> pd.DataFrame:
        """Return the elements of the symbol or id `gene`, largest absolute contribution first.

        Columns: chrom, start, end, summit, activity_a, activity_b, status; distance (from the TSS, positive
        downstream); input_a and input_b (what it adds to the gene in each study, in log2 units); and contribution,
        their difference. The contributions and the gene's `promoter` sum to its predicted change.
        """
        row = self.get_gene(gene)
        first, stop = self.edges["gene"].to_numpy().searchsorted(np.array([0, 1], np.int32) + np.int32(row.name))
        edges = self.edges.iloc[first:stop]
        elements = self.elements.iloc[edges["element"]].drop(columns=["gene_id", "gene", "contribution"])
        direction = -1 if self.workspaces[0].table("genes").at[row.name, "strand"] == "-" else 1
        input_a, input_b = edges[["input_a", "input_b"]].to_numpy(float).T
        elements = elements.assign(
            distance=(elements["summit"] - row["tss"]) * direction,
            input_a=input_a,
            input_b=input_b,
            contribution=input_a - input_b,
        )
        return elements.iloc[np.lexsort((-input_a - input_b, -np.abs(input_a - input_b)))]


def compare_studies(workspace_a: Workspace, workspace_b: Workspace) -> StudyDifference:
    """Predict each gene's change from B to A. No prediction reads expression, or weights fitted on its chromosome."""
    workspaces = workspace_a, workspace_b
    require_same_assembly(*workspaces)
    workspace_a.get_part("genes")
    tracks = tuple(list_replicated_tracks(workspaces, select_common_assays(*workspaces)))
    difference = _load_difference(workspaces, tracks)
    record_analysis(workspace_a, "differences", workspace_b.study.name, accuracy=difference.accuracy)
    return difference


@memoize(4)
def _load_difference(workspaces: tuple[Workspace, Workspace], tracks: tuple[ReplicatedTrack, ...]) -> StudyDifference:
    return open_cache("differences").get_or_compute(
        (workspaces, tracks), lambda: _compute_difference(pair_studies(*workspaces), list(tracks))
    )


def _compute_difference(pair: StudyPair, replicated_tracks: list[ReplicatedTrack]) -> StudyDifference:
    expression, notes = compare_expression(*pair.workspaces)
    is_measured = expression[["expression_a", "expression_b"]].notna().any(axis=1)
    pair = pair.select_genes(pair.genes["is_coding"] | is_measured[pair.genes.index])
    genes = pair.genes
    weights = load_shipped_weights(pair.assays)
    edges = build_edges(pair)
    signals = measure_pair(pair)
    activity = compute_activity(pair, signals)
    features = compute_gene_features(genes, activity, edges)
    prediction = predict_change(features, genes["chrom"], weights)
    inputs = compute_element_inputs(prediction, activity, edges)

    def predict_totals(replaced_signals: list[list[TrackSignal]]) -> np.ndarray:
        replaced_features = compute_gene_features(genes, compute_activity(pair, replaced_signals), edges)
        return predict_change(replaced_features, genes["chrom"], weights).total

    margins = estimate_margins(pair, replicated_tracks, signals, predict_totals, features.promoter.mean(axis=(0, 2)))
    element_activity = activity.elements.mean(axis=1, dtype=float)
    status_codes = _classify_elements(activity.elements.sum(axis=1))
    contributions = inputs[0] - inputs[1]
    gene_index = get_gene_index(pair.workspaces[0])
    gene_table = pd.DataFrame(
        {
            "gene_id": genes["gene_id"],
            "gene": [gene_index.get_unique_name(row) for row in genes.index],
            "chrom": genes["chrom"],
            "tss": genes["tss"],
            PREDICTED: prediction.total,
            "low": prediction.total - margins,
            "high": prediction.total + margins,
            **{column: expression.loc[genes.index, column] for column in (OBSERVED, "expression_a", "expression_b")},
            "promoter": prediction.promoter,
            **{
                status: np.bincount(edges.genes, contributions * (status_codes[edges.elements] == code), len(genes))
                for code, status in enumerate(ELEMENT_STATUSES)
            },
        }
    )
    element_table = pair.elements.assign(
        activity_a=element_activity[0],
        activity_b=element_activity[1],
        status=pd.array(ELEMENT_STATUSES, "str").take(status_codes),
    )
    edge_table = pd.DataFrame(
        {
            "gene": genes.index.to_numpy(np.int32)[edges.genes],
            "element": edges.elements,
            "input_a": inputs[0],
            "input_b": inputs[1],
        }
    )
    return StudyDifference(
        workspaces=pair.workspaces,
        assays=pair.assays,
        genes=gene_table.sort_values(PREDICTED, ascending=False, key=abs, kind="stable"),
        elements=element_table.join(_find_top_genes(gene_table, edges, contributions, len(element_table))),
        edges=edge_table[inputs.any(axis=0)].reset_index(drop=True),
        interval_note=describe_intervals(pair, replicated_tracks),
        notes=(*notes, *_list_coverage_notes(pair)),
    )


def _classify_elements(summed_activity: np.ndarray) -> np.ndarray:
    """Return each element's index in `ELEMENT_STATUSES`. `summed_activity` is sides × elements."""
    activity_a, activity_b = summed_activity
    weaker, stronger = np.minimum(activity_a, activity_b), np.maximum(activity_a, activity_b)
    is_changed = (stronger - weaker >= MIN_ACTIVITY_CHANGE) & (stronger >= MIN_ACTIVITY_RATIO * weaker)
    return np.where(is_changed, activity_a < activity_b, ELEMENT_STATUSES.index(SHARED))


def _find_top_genes(genes: pd.DataFrame, edges: Edges, contributions: np.ndarray, element_count: int) -> pd.DataFrame:
    """Return gene_id, gene and contribution of each element's largest absolute contribution, if that is not 0."""
    magnitudes = np.abs(contributions)
    maxima = np.zeros(element_count, np.float32)
    np.maximum.at(maxima, edges.elements, magnitudes)
    top_edges = np.flatnonzero((magnitudes == maxima[edges.elements]) & (magnitudes > 0))
    table = genes[["gene_id", "gene"]].iloc[edges.genes[top_edges]].set_axis(edges.elements[top_edges])
    return table.assign(contribution=contributions[top_edges].astype(float))[~table.index.duplicated()]


def _list_coverage_notes(pair: StudyPair) -> list[str]:
    genes = pair.workspaces[0].table("genes")
    genome = pair.workspaces[0].genome
    # A chromosome that has no signal in any track, such as a scaffold or a female's Y, needs no note.
    covered_chroms = {chrom for tracks in pair.tracks for track in tracks for chrom in track.chroms}
    omitted_chroms = covered_chroms - {*pair.sizes, genome.resolve_chrom("chrM")}
    chroms = [chrom for chrom in genes["chrom"].unique() if chrom in omitted_chroms]
    if not chroms:
        return []
    names = ", ".join(chroms[:5]) + (f" and {len(chroms) - 5} more" if len(chroms) > 5 else "")
    return [f"Genes on {names} are left out, because not every track of both studies has signal there."]
