"""Render each analysis's result for the Evidence page: its interpretation, charts and tables."""

from collections.abc import Callable

import pandas as pd
from dash import html

from components.blocks import build_columns, build_notice, build_stack
from components.chart import build_chart_card
from components.evidence.apa import build_apa_chart, build_apa_score_table
from components.evidence.crispr import render_crispr_result
from components.evidence.expression import build_expression_distribution_chart, build_expression_effect_chart
from components.evidence.motifs import build_motif_enrichment_chart, build_motif_frequency_chart
from components.evidence.regions import build_overlap_chart, build_states_chart
from components.links import add_region_labels, build_region_url, convert_row_to_region
from components.table import Column, build_summary_card, build_table_card
from core.analysis.evidence.apa import Aggregate
from core.analysis.evidence.motifs import MotifEnrichment
from core.analysis.evidence.overlap import Overlap
from core.analysis.evidence.region_sets import RegionSet
from core.analysis.evidence.repression import Repression
from core.analysis.evidence.states import StateComparison

_APA_COLUMNS = [
    Column("set", "Set"),
    Column("kind", "Pairs of"),
    Column("pairs", "Pairs", width=80),
    Column("p2ll", "P2LL", ".2f", tooltip="The centre over the mean of the lower-left corner", width=80),
    Column("p2ll_low", "95% from", ".2f", width=80),
    Column("p2ll_high", "95% to", ".2f", width=80),
    Column("zscore_ll", "ZscoreLL", ".1f", tooltip="The centre's distance from that corner, in its SDs"),
    Column("p2m", "P2M", ".2f", tooltip="The centre over the mean of all other pixels", width=80),
]
_MOTIF_COLUMNS = [
    Column("name", "Motif"),
    Column("motif_id", "Id"),
    Column("matches", "Matches"),
    Column("paper_score", "−ln share", ".2f", tooltip="SilenceREIN's score: smaller is more frequent"),
    Column("share", "Regions", ".1%", tooltip="The share of regions with a match"),
    Column("control_share", "Controls", ".1%", tooltip="The share of GC-matched anchors with a match"),
    Column("odds_ratio", "Odds ratio", ".2f"),
    Column("fdr", "FDR", ".2~g"),
]
_BASELINE_COLUMNS = [
    Column("against", "Against"),
    Column("sensitivity", "Silencers called", ".0%"),
    Column("specificity", "Others rejected", ".0%"),
    Column("accuracy", "Accuracy", ".0%"),
    Column("auroc", "AUROC", ".2f"),
]


def render_apa_result(results: list[Aggregate], *_: RegionSet) -> html.Div:
    dropped = [f"{result.name}: {result.dropped_text}." for result in results if result.dropped]
    note = f"Dropped pairs. {' '.join(dropped)}" if dropped else "No pair was dropped."
    return build_stack(
        build_notice(*(html.Div(result.verdict) for result in results)),
        build_chart_card(build_apa_chart(results)),
        build_table_card("APA scores", build_apa_score_table(results), _APA_COLUMNS, note=note, visible_row_count=20),
    )


def render_motifs_result(result: MotifEnrichment, region_set: RegionSet) -> html.Div:
    interpretation = build_notice(f"{result.verdict} {result.coverage}")
    if not result.table["matches"].any():
        return build_stack(interpretation, build_notice("No motif matches in these regions."))
    charts = [build_motif_enrichment_chart(result, region_set)] if result.controls else []
    note = "A match has p < 1e-6, on either strand."
    if result.too_short:
        note += f" {result.too_short:,} more motifs are too short ever to reach that."
    return build_stack(
        interpretation,
        build_columns(*map(build_chart_card, [*charts, build_motif_frequency_chart(result, region_set)])),
        build_table_card(f"All motifs: {region_set.name}", result.table, _MOTIF_COLUMNS, note=note),
    )


def render_states_result(result: StateComparison, region_set: RegionSet) -> html.Div:
    unannotated_note = f" {result.unannotated:,} more regions lie under no state." if result.unannotated else ""
    tables = [_build_state_baseline_table(result.rival)] if result.rival is not None else []
    if result.table["repressive"].any():
        tables.append(_build_unrepressed_table(result.unrepressed))
    hint = build_notice("List the `repressive` states in the study file to compare them with silencers.")
    return build_stack(
        build_notice(result.verdict + unannotated_note),
        build_chart_card(build_states_chart(result, region_set)),
        build_columns(*tables) if tables else hint,
    )


def _build_state_baseline_table(baseline_metrics: pd.DataFrame) -> html.Section:
    note = (
        f"On {baseline_metrics['silencers'].iloc[0]:,} known silencers and the other labelled anchors, "
        "calling any that "
        "is more than half repressive. An AUROC of 0.5 is chance."
    )
    return build_summary_card("Repressive states as a predictor", baseline_metrics, _BASELINE_COLUMNS, note=note)


def _build_unrepressed_table(regions: pd.DataFrame) -> html.Section:
    table = add_region_labels(regions)
    table_columns = [
        Column("region", "Region", link=lambda row: build_region_url(convert_row_to_region(row))),
        Column("state", "State"),
    ]
    note = f"{len(table):,} regions that the segmentation alone would not suggest as silencers."
    return build_table_card("Under no repressive state", table, table_columns, note=note, visible_row_count=5)


def render_overlap_result(result: Overlap, region_set: RegionSet, other_set: RegionSet) -> html.Div:
    return build_stack(
        build_notice(result.verdict), build_chart_card(build_overlap_chart(result, region_set, other_set))
    )


def render_expression_result(result: Repression, region_set: RegionSet) -> html.Div:
    charts = build_expression_distribution_chart(result, region_set), build_expression_effect_chart(result, region_set)
    return build_stack(build_notice(result.verdict), build_columns(*map(build_chart_card, charts), widths=(3, 2)))


RESULT_RENDERERS: dict[str, Callable[..., html.Div]] = {
    "contact_enrichment": render_apa_result,
    "motif_enrichment": render_motifs_result,
    "chromatin_states": render_states_result,
    "crispr": render_crispr_result,
    "overlap": render_overlap_result,
    "target_expression": render_expression_result,
}
