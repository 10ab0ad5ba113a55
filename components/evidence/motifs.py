"""Motif charts: enrichment with logos, and SilenceREIN's twenty most frequent motifs."""

import numpy as np
import pandas as pd
import plotly.graph_objects as go

from components.chart import Chart
from components.evidence import get_region_set_colour
from components.logo import build_logo_traces, compute_letter_heights
from components.svg import truncate_to_width
from components.theme import MUTED, NEUTRAL, TEXT_COLOUR
from core.analysis.evidence.motifs import SIGNIFICANT_FDR, MotifEnrichment
from core.analysis.evidence.region_sets import RegionSet

_HEIGHT = 470


def build_motif_enrichment_chart(enrichment: MotifEnrichment, region_set: RegionSet) -> Chart:
    top_motifs = enrichment.table[enrichment.table["regions"] > 0].head(10)
    y_positions = -np.arange(len(top_motifs))
    stacks = [
        0.42 * compute_letter_heights(enrichment.motifs[motif_index].probabilities) for motif_index in top_motifs.index
    ]
    widths = [len(stack) for stack in stacks]
    left = np.concatenate([np.arange(width) for width in widths])
    traces = build_logo_traces(np.concatenate(stacks), left, np.repeat(y_positions - 0.42, widths))
    significant_mask = top_motifs["fdr"].to_numpy() < SIGNIFICANT_FDR
    for label, group_mask, marker_colour in (
        ("FDR < 5%", significant_mask, get_region_set_colour(region_set)),
        ("Not significant", ~significant_mask, NEUTRAL),
    ):
        group_motifs = top_motifs[group_mask]
        error_bars = {
            "array": group_motifs["high"] - group_motifs["odds_ratio"],
            "arrayminus": group_motifs["odds_ratio"] - group_motifs["low"],
        }
        traces.append(
            go.Scatter(
                x=group_motifs["odds_ratio"],
                y=y_positions[group_mask],
                xaxis="x2",
                name=label,
                mode="markers",
                marker={"color": marker_colour, "size": 9},
                error_x=error_bars | {"color": marker_colour, "width": 0},
                customdata=group_motifs[["share", "control_share", "fdr"]],
                hovertemplate="Odds ratio %{x:.2f}<br>%{customdata[0]:.1%} of regions, %{customdata[1]:.1%} "
                "of controls<br>FDR %{customdata[2]:.2g}<extra></extra>",
            )
        )
    labels = [
        f"{label}\nFDR {fdr:.2g}"
        for label, fdr in zip(_format_motif_labels(top_motifs), top_motifs["fdr"], strict=True)
    ]
    y_range = [-max(len(top_motifs), 5) + 0.4, 0.6]
    layout = {
        "xaxis": {"domain": [0, 0.52], "visible": False, "range": [-0.3, max(widths)]},
        "xaxis2": {"domain": [0.56, 1], "type": "log", "dtick": 1, "title": {"text": "Odds ratio"}},
        "yaxis": {"tickvals": y_positions, "ticktext": labels, "showgrid": False, "zeroline": False, "range": y_range},
        "showlegend": True,
        "margin": {"b": 54},
        "shapes": [{"type": "line", "xref": "x2", "yref": "paper", "x0": 1, "x1": 1, "y0": 0, "y1": 1}],
    }
    return Chart(
        f"Enriched motifs: {region_set.name}",
        "Right of the line at 1, a motif is in more of the regions than of GC-matched anchors. Bars are 95% intervals.",
        go.Figure(traces, layout),
        top_motifs,
        _HEIGHT,
    )


def build_motif_frequency_chart(enrichment: MotifEnrichment, region_set: RegionSet) -> Chart:
    top_motifs = enrichment.table[enrichment.table["matches"] > 0].nlargest(20, "matches")
    y_positions = -np.arange(len(top_motifs))
    bars = go.Bar(
        x=top_motifs["paper_score"],
        y=y_positions,
        orientation="h",
        name="The regions",
        marker={"color": get_region_set_colour(region_set)},
        text=top_motifs["paper_score"].map("{:.2f}".format),
        textposition="inside",
        constraintext="none",
        insidetextanchor="start",
        textfont={"color": "#fff", "size": 11},
        customdata=top_motifs["matches"],
        hovertemplate="%{customdata:,} matches, score %{x:.2f}<extra></extra>",
    )
    marker = {"color": TEXT_COLOUR, "symbol": "diamond", "size": 7}
    controls = go.Scatter(
        x=top_motifs["control_paper_score"], y=y_positions, mode="markers", name="GC-matched anchors", marker=marker
    )
    layout = {
        "xaxis": {"title": {"text": "−ln (share of all matches)"}, "linecolor": MUTED},
        "yaxis": {
            "tickvals": y_positions,
            "ticktext": _format_motif_labels(top_motifs),
            "showgrid": False,
            "zeroline": False,
        },
    }
    return Chart(
        f"Most frequent motifs: {region_set.name}",
        "SilenceREIN's score: a shorter bar is a more frequent motif. "
        "Where the diamond lies at the bar's end, the motif is as frequent in the controls.",
        go.Figure([bars, controls], layout),
        top_motifs,
        _HEIGHT,
    )


def _format_motif_labels(table: pd.DataFrame) -> list[str]:
    return [truncate_to_width(name, 130) for name in table["name"]]
