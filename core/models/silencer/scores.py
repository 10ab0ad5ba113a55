"""A completed scan: every site's score and annotation, and how well the scores find known silencers.

A site is a loop anchor or, for a model transferred to a study without narrow anchors, an accessible element. This
module does not import torch.
"""

from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import numpy as np
import pandas as pd

from core.genome.intervals import count_covered_bp, find_best_overlap
from core.models.shared.estimate import Estimate
from core.models.shared.target_genes import format_target_symbols
from core.models.shared.tss import get_tss
from core.models.silencer.accuracy import ACCURACY_ADAPTER, MatchedAccuracy, measure_matched_accuracy
from core.models.silencer.background import compute_matched_weights, measure_anchor_covariates, measure_peak_covariates
from core.models.silencer.labels import MIN_LABELS, PROMOTER, SILENCER, encode_class_labels
from core.models.silencer.mechanisms import assign_mechanisms, measure_mechanism_enrichment
from core.models.silencer.sequence_score import SEQUENCE_MODEL_PATH, compute_sequence_scores
from core.models.silencer.thresholds import (
    CallRates,
    LabelledScores,
    compute_call_rates,
    compute_class_limit_threshold,
    compute_default_threshold,
    compute_held_out_calls,
)
from core.models.silencer.train import load_run_elements
from core.runtime.cache import cache_on_disk
from core.runtime.errors import FileError
from core.runtime.keys import compute_key
from core.workspace.interval_index import IntervalIndex, get_interval_index
from core.workspace.promoters import find_promoter_anchors
from core.workspace.runs import Run, find_run
from core.workspace.store import Workspace, read_parquet_cached

SCAN_SCORES_FILE = "scan.parquet"
NO_ANCHOR = -1


def get_sequence_scores_path(workspace: Workspace, run: Run) -> Path:
    return run.get_result_path(f"sequence-{compute_key(workspace.get_part('genome'), SEQUENCE_MODEL_PATH)}.npy")


@dataclass(frozen=True, eq=False)
class Scan:
    """The scores stored at `path`, before thresholding."""

    workspace: Workspace
    path: Path

    @cached_property
    def run(self) -> Run:
        return find_run(self.workspace, self.path.parents[1].name)

    @cached_property
    def content_key(self) -> str:
        return compute_key(self.workspace, self.run, self.path)

    @cached_property
    def elements(self) -> pd.DataFrame | None:
        """The accessible elements that were scored, or None if the sites are the loop anchors."""
        return load_run_elements(self.run)

    @property
    def site_noun(self) -> str:
        return "anchor" if self.elements is None else "element"

    @cached_property
    def regions(self) -> pd.DataFrame:
        return self.workspace.table("anchors") if self.elements is None else self.elements

    @cached_property
    def interval_index(self) -> IntervalIndex:
        return get_interval_index(self.workspace, "anchors") if self.elements is None else IntervalIndex(self.elements)

    @cached_property
    def anchor_ids(self) -> np.ndarray:
        """Per site, the loop anchor that it is or that it overlaps most, or `NO_ANCHOR`."""
        if self.elements is None:
            return np.arange(len(self.regions))
        if not self.workspace.has_part("anchors"):
            return np.full(len(self.regions), NO_ANCHOR)
        return find_best_overlap(self.regions, self.workspace.table("anchors"))

    @cached_property
    def table(self) -> pd.DataFrame:
        return self.regions.assign(**dict(self._annotate_scores().items()), sequence_score=self._load_sequence_scores())

    @cached_property
    def is_eligible(self) -> np.ndarray:
        """Per site, whether it can be called."""
        return (self.table["score"].notna() & ~self.table["blacklisted"]).to_numpy()

    @cached_property
    @cache_on_disk
    def is_promoter(self) -> np.ndarray:
        """Per site, whether it is labelled as a promoter or lies within 1 kb of a gene's 5′ end or chosen TSS."""
        promoter_mask = self._sites.label == PROMOTER
        if self.workspace.has_part("genes"):
            genes = self.workspace.table("genes")
            for tss in genes["tss"], get_tss(self.workspace)["tss"]:
                promoter_mask[find_promoter_anchors(genes.assign(tss=tss), self.regions)["anchor"]] = True
        return promoter_mask

    @cached_property
    def scored_chroms(self) -> frozenset[str]:
        return frozenset(self.table.loc[self.table["score"].notna(), "chrom"].unique())

    @cached_property
    @cache_on_disk
    def has_labels(self) -> bool:
        """Whether the study has enough known silencers to measure the scores on."""
        return bool(self._sites.weight.any())

    @cached_property
    def labelled_scores(self) -> LabelledScores:
        """The sites that can be called."""
        return self._sites.select_rows(self.is_eligible)

    @cached_property
    @cache_on_disk
    def matched(self) -> MatchedAccuracy | None:
        """The accuracy on this study's labels or, without those, in the study that the model came from."""
        if not self.has_labels:
            return ACCURACY_ADAPTER.validate_python(self.run.metrics.get("matched"))
        return measure_matched_accuracy(*self._sites.select_rows(~np.isnan(self._sites.score)), list(self._covariates))

    @cached_property
    @cache_on_disk
    def mechanism_enrichment(self) -> dict[str, Estimate]:
        """Each mechanism's enrichment for known silencers, measured in the same study as `matched`."""
        if not self.has_labels:
            stored_estimates = self.run.metrics.get("transfer", {}).get("mechanisms", {})
            return {name: Estimate(**fields) for name, fields in stored_estimates.items()}
        sites = self.labelled_scores
        mechanisms = self.table["mechanism"][self.is_eligible]
        return measure_mechanism_enrichment(mechanisms, sites.label == SILENCER, sites.weight)

    @cached_property
    @cache_on_disk
    def default_threshold(self) -> float:
        sites = self.labelled_scores
        if self.has_labels:
            return compute_default_threshold(sites)
        if not (self.matched and len(sites.score)):
            return 1.0
        return max(self.matched.threshold, compute_class_limit_threshold(sites.score, sites.label))

    @cached_property
    @cache_on_disk
    def default_rates(self) -> CallRates:
        sites = self.labelled_scores
        if not self.has_labels:
            return compute_call_rates(sites.score >= self.default_threshold, sites)
        fold = read_parquet_cached(self.path)["fold"].to_numpy()[self.is_eligible]
        return compute_call_rates(compute_held_out_calls(sites, fold), sites)

    @cached_property
    def _covariates(self) -> pd.DataFrame:
        if self.elements is None:
            return measure_anchor_covariates(self.workspace)
        return measure_peak_covariates(self.workspace, self.elements)

    @cached_property
    @cache_on_disk
    def _sites(self) -> LabelledScores:
        """Every site. All weights are 0 if a transferred run has too few known silencers to be measured on."""
        score = read_parquet_cached(self.path)["score"].to_numpy()
        label = encode_class_labels(self.regions["label"])
        scored_mask = ~np.isnan(score)
        silencer_mask = label[scored_mask] == SILENCER
        weight = np.zeros(len(score))
        if silencer_mask.sum() >= MIN_LABELS:
            weight[scored_mask] = compute_matched_weights(self._covariates[scored_mask], silencer_mask)
        return LabelledScores(score, label, weight)

    @cache_on_disk
    def _annotate_scores(self) -> pd.DataFrame:
        workspace = self.workspace
        scores = read_parquet_cached(self.path)[["score"]]
        has_loops, has_blacklist = workspace.has_part("anchors"), workspace.has_part("blacklist")
        return scores.assign(
            rank=scores["score"].rank(method="first", ascending=False).astype("Int64"),
            genes=format_target_symbols(workspace).reindex(self.anchor_ids, fill_value="").array if has_loops else "",
            blacklisted=has_blacklist and count_covered_bp(self.regions, workspace.table("blacklist")) > 0,
            mechanism=assign_mechanisms(workspace, self.regions),
        )

    def _load_sequence_scores(self) -> np.ndarray | float:
        """A scan stores these. They are computed here if the genome is newer than it, unless that file has moved."""
        if not self.workspace.has_part("genome"):
            return np.nan
        if (path := get_sequence_scores_path(self.workspace, self.run)).exists():
            return np.load(path)
        with suppress(FileError):
            return compute_sequence_scores(self.workspace, self.regions)
        return np.nan
