"""Chromatin states (ChromHMM, Segway) in a region set, and as a baseline predictor of silencers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from core.genome.intervals import count_covered_bp, find_overlaps, merge_intervals
from core.runtime.display import display_as_table
from core.runtime.errors import LoopscopeError
from core.workspace.study import ELEMENT_CLASSES

STATE_DEPENDENCE_CAVEAT = (
    "Chromatin states are made from the same histone marks that the model reads, "
    "so agreement with them is not independent evidence."
)
REPRESSIVE_CALL_THRESHOLD = 0.5
MAX_STATES = 200


@display_as_table()
@dataclass(frozen=True)
class StateComparison:
    """Each region is assigned the state with the largest overlap.

    table: state, repressive, regions, share, anchors, anchor_share (of all anchors).

    unrepressed: the regions that overlap no repressive state, with their `state`.

    rival: see `evaluate_state_baseline`; None without repressive states or labelled anchors.
    """

    table: pd.DataFrame
    unannotated: int
    chi_square: float
    degrees: int
    p_value: float
    unrepressed: pd.DataFrame
    rival: pd.DataFrame | None

    @property
    def verdict(self) -> str:
        table = self.table
        repressive = self.table[self.table["repressive"]]
        if np.isnan(self.p_value):
            test_sentence = "There are too few regions, or other anchors, for a chi-square test."
        else:
            comparison = "differ from" if self.p_value < 0.05 else "cannot be told from"
            p_value = f"= {self.p_value:.2g}" if self.p_value > 1e-300 else "< 1e-300"
            test_sentence = (
                f"The states under {table['regions'].sum():,} regions {comparison} those under the other anchors "
                f"(χ² = {self.chi_square:,.1f}, {self.degrees} degrees of freedom, p {p_value})."
            )
        if repressive.empty:
            return test_sentence
        region_fraction, anchor_fraction = repressive[["share", "anchor_share"]].sum()
        control = (
            f"against {anchor_fraction:.1%} of all anchors"
            if table["anchors"].any()
            else "with no anchors as a control"
        )
        return f"{test_sentence} {region_fraction:.1%} lie in a repressive state, {control}."


def compute_repressive_fractions(regions: pd.DataFrame, states: pd.DataFrame, repressive: Sequence[str]) -> np.ndarray:
    """Return, per region, repressive-state bp divided by annotated bp; NaN without annotation."""
    repressive_bp, annotated_bp = (
        count_covered_bp(regions, intervals) for intervals in (states[states["name"].isin(repressive)], states)
    )
    return np.divide(repressive_bp, annotated_bp, out=np.full(len(regions), np.nan), where=annotated_bp > 0)


@dataclass(frozen=True)
class SegmentedAnchors:
    """What `compare_states` needs of a segmentation and the anchors, whatever the region set.

    `segments` are merged intervals whose `state` is an index into `names`, as is each of `anchor_states` (or -1).
    """

    names: tuple[str, ...]
    is_repressive: np.ndarray
    segments: pd.DataFrame
    anchor_states: np.ndarray
    baseline_metrics: pd.DataFrame | None


def segment_anchors(anchors: pd.DataFrame, states: pd.DataFrame, repressive: Sequence[str]) -> SegmentedAnchors:
    names = _list_state_names(states, repressive)
    segments = pd.concat(
        merge_intervals(states[states["name"] == name])[0].assign(state=code) for code, name in enumerate(names)
    )
    return SegmentedAnchors(
        tuple(names),
        np.isin(names, list(repressive)),
        segments,
        _find_dominant_states(anchors, segments, len(names))[1],
        evaluate_state_baseline(anchors, states, repressive) if repressive else None,
    )


def compare_states(regions: pd.DataFrame, in_set: np.ndarray, anchors: SegmentedAnchors) -> StateComparison:
    """Compare state counts of `regions` with those of the anchors outside the mask `in_set`."""
    names, is_repressive = anchors.names, anchors.is_repressive
    coverage_bp, state = _find_dominant_states(regions, anchors.segments, len(names))
    counts, anchor_counts, control_counts = (
        np.bincount(state_codes[state_codes >= 0], minlength=len(names))
        for state_codes in (state, anchors.anchor_states, anchors.anchor_states[~in_set])
    )
    if not counts.any():
        chrom_names = ", ".join(anchors.segments["chrom"].unique()[:6])
        raise LoopscopeError(
            f"None of the {len(regions):,} regions lies under a state. The states are on {chrom_names}."
        )
    table = pd.DataFrame({"state": names, "repressive": is_repressive, "regions": counts})
    table = table.assign(
        share=counts / counts.sum(),
        anchors=anchor_counts,
        anchor_share=anchor_counts / max(int(anchor_counts.sum()), 1),
    )
    unrepressed_mask = (state >= 0) & ~coverage_bp[:, is_repressive].any(axis=1) & is_repressive.any()
    unrepressed = (
        regions[unrepressed_mask].assign(state=np.array(names)[state[unrepressed_mask]]).reset_index(drop=True)
    )
    return StateComparison(
        table,
        int((state < 0).sum()),
        *_compute_chi_square(counts, control_counts),
        unrepressed,
        anchors.baseline_metrics,
    )


def evaluate_state_baseline(
    anchors: pd.DataFrame, states: pd.DataFrame, repressive: Sequence[str]
) -> pd.DataFrame | None:
    """How the repressive score separates known silencers from each other labelled class, and from all.

    Columns: against, silencers, negatives, sensitivity, specificity, accuracy, balanced_accuracy, auroc.
    """
    labelled = anchors[anchors["label"].isin(ELEMENT_CLASSES)]
    labelled = labelled.assign(repressive=compute_repressive_fractions(labelled, states, repressive))
    labelled = labelled.dropna(subset="repressive")
    scores = {label: class_scores.to_numpy() for label, class_scores in labelled.groupby("label")["repressive"]}
    positives = scores.pop("silencer", None)
    if positives is None or not scores:
        return None
    scores = {"all other classes": np.concatenate(list(scores.values())), **scores}
    return pd.DataFrame(
        [{"against": name, **compute_separation_metrics(positives, negatives)} for name, negatives in scores.items()]
    )


def compute_separation_metrics(positives: np.ndarray, negatives: np.ndarray) -> dict[str, float]:
    """Return classification metrics at a threshold of 0.5, and the AUROC with ties counted as 0.5."""
    positive_called, negative_rejected = positives > REPRESSIVE_CALL_THRESHOLD, negatives <= REPRESSIVE_CALL_THRESHOLD
    sorted_negatives = np.sort(negatives)
    doubled_ranks = np.searchsorted(sorted_negatives, positives) + np.searchsorted(
        sorted_negatives, positives, side="right"
    )
    return {
        "silencers": len(positives),
        "negatives": len(negatives),
        "sensitivity": positive_called.mean(),
        "specificity": negative_rejected.mean(),
        "accuracy": np.concatenate([positive_called, negative_rejected]).mean(),
        "balanced_accuracy": (positive_called.mean() + negative_rejected.mean()) / 2,
        "auroc": doubled_ranks.mean() / (2 * len(negatives)),
    }


def _list_state_names(states: pd.DataFrame, repressive: Sequence[str]) -> list[str]:
    names = states["name"].unique().tolist()
    if names in ([""], ["."]) or len(names) > MAX_STATES:
        raise LoopscopeError(
            f"This is not a segmentation: its fourth column should name one of up to {MAX_STATES} states. "
            "Give a ChromHMM or Segway BED file."
        )
    # Sort numerically, by a leading (12_Repressed) or trailing (E12) number.
    names.sort(key=lambda name: (int("".join(filter(str.isdecimal, name.split("_")[0])) or 0), name))
    if unknown := [name for name in repressive if name not in names]:
        raise LoopscopeError(
            f"There is no state called {', '.join(unknown)}. Choose `repressive` from: {', '.join(names)}."
        )
    return names


def _find_dominant_states(
    regions: pd.DataFrame, segments: pd.DataFrame, state_count: int
) -> tuple[np.ndarray, np.ndarray]:
    """Return the bp of each region under each state, and each region's dominant state or -1."""
    region_indices, segment_indices, shared_bp = find_overlaps(regions, segments)
    coverage_bp = np.zeros((len(regions), state_count), np.int64)
    np.add.at(coverage_bp, (region_indices, segments["state"].to_numpy()[segment_indices]), shared_bp)
    return coverage_bp, np.where(coverage_bp.any(axis=1), coverage_bp.argmax(axis=1), -1)


def _compute_chi_square(counts: np.ndarray, control_counts: np.ndarray) -> tuple[float, int, float]:
    """Run Pearson's test on two rows of counts, pooling the rarest states until every expected count is at least 5."""
    from scipy.special import chdtrc

    observed = np.array([counts, control_counts])[:, np.argsort(counts + control_counts)]
    min_expected = observed.sum(axis=0) * observed.sum(axis=1).min() / observed.sum()
    pooled_state_count = max(int((min_expected < 5).sum()), int(np.searchsorted(np.cumsum(min_expected), 5)) + 1)
    observed = np.column_stack([observed[:, :pooled_state_count].sum(axis=1), observed[:, pooled_state_count:]])
    if (degrees := observed.shape[1] - 1) < 1:
        return np.nan, 0, np.nan
    expected = np.outer(observed.sum(axis=1), observed.sum(axis=0)) / observed.sum()
    statistic = float(((observed - expected) ** 2 / expected).sum())
    return statistic, degrees, float(chdtrc(degrees, statistic))
