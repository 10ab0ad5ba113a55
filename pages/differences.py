"""Two cell types or conditions: the genes that change, and the elements behind each change."""

from html import unescape
from typing import Any

import dash
import dash_mantine_components as dmc
import numpy as np
from dash import Input, Output, State, callback, dcc, html

from components.blocks import (
    build_after_paint_timer,
    build_card,
    build_columns,
    build_empty_state,
    build_error_state,
    build_notice,
    build_page,
    build_select_options,
    build_stat_row,
    build_stat_tile,
)
from components.chart import build_chart_card
from components.context import (
    get_current_study_key,
    get_current_workspace,
    get_served_workspace,
    list_same_assembly_workspaces,
    resolve_study_key,
)
from components.cytoscape import build_network_card
from components.differences import format_log2_change
from components.differences.gene import GeneDifference, build_difference_locus_card, build_difference_network
from components.differences.motifs import render_motif_section
from components.differences.scatter import build_change_scatter, select_in_lasso
from components.differences.tables import build_changed_elements_card, build_gene_elements_card, build_genes_card
from components.links import build_gene_url, build_page_url, navigate_to_url, sync_controls_to_url
from components.polygon import format_polygon, parse_polygon
from core.analysis.differential.difference import (
    ELEMENT_STATUSES,
    GAINED,
    LOST,
    OBSERVED,
    PREDICTED,
    StudyDifference,
    compare_studies,
)
from core.genome.locus import format_locus
from core.runtime.errors import LoopscopeError
from core.runtime.wording import format_count

dash.register_page(__name__, path="/differences", name="Differences")

_TITLE = "Differences"
_DESCRIPTION = "Which genes change between two cell types or conditions, and which elements change them."
_METHOD = (
    "A prediction reads only the tracks, never RNA, and its weights were fitted to K562 and GM12878 without the "
    "gene's chromosome. Both studies are scaled by rank, so a change of the whole genome in one direction is not seen. "
    "An element's contribution is the model's account, not a measured effect."
)


def layout(versus: str = "", gene: str = "", lasso: str = "", **_: str) -> html.Div:
    """The page's study is A, and `versus` is the key of study B. `lasso` is a polygon on the scatter plot."""
    versus = resolve_study_key(versus) if versus else next(iter(list_same_assembly_workspaces()), "")
    if not versus:
        next_step = "Add one on the same assembly on the Data page, or start the app with `loopscope serve -w A -w B`."
        return build_page(_TITLE, _DESCRIPTION, build_empty_state("This needs a second study", next_step))
    controls = _build_study_controls(versus, gene)
    try:
        difference = _get_difference(versus)
        if gene:
            return _build_gene_page(GeneDifference.from_name(difference, gene), versus, controls)
    except LoopscopeError as error:
        return build_page(_TITLE, _DESCRIPTION, build_error_state(error), actions=controls)
    return _build_genome_page(difference, versus, lasso, controls)


def _get_difference(versus: str) -> StudyDifference:
    return compare_studies(get_current_workspace(), get_served_workspace(versus))


def _build_study_controls(versus: str, gene: str) -> list[Any]:
    workspaces = list_same_assembly_workspaces() | {versus: get_served_workspace(versus)}
    picker = dmc.Select(
        id="differences-versus",
        data=build_select_options({key: f"Against {workspace.study.name}" for key, workspace in workspaces.items()}),
        value=versus,
        allowDeselect=False,
        w=230,
        **{"aria-label": "The study to compare with"},
    )
    swap_url = build_page_url("/differences", study=versus, versus=get_current_study_key(), gene=gene)
    return [html.A("Swap", href=swap_url), picker, dcc.Store(id="differences-gene", data=gene)]


def _build_genome_page(difference: StudyDifference, versus: str, lasso: str, controls: list[Any]) -> html.Div:
    name_a, name_b = difference.names
    counts = difference.count_elements()
    summary = (
        f"{name_a} has gained {format_count(counts[GAINED], 'element')} and lost {counts[LOST]:,}. "
        f"{difference.accuracy}{'' if difference.has_intervals else ' Without replicates there is no test.'}"
    )
    scatter = build_change_scatter(difference, parse_polygon(lasso))
    figures = build_columns(
        build_chart_card(scatter, "differences-scatter", tools=("lasso2d", "zoom2d", "resetScale2d")),
        html.Div(_build_selected_genes_card(difference, versus, lasso), id="differences-genes"),
        widths=(3, 5) if difference.has_intervals else (2, 3),
    )
    return build_page(
        _TITLE,
        None,
        build_notice(html.Span(summary, id="differences-answer")),
        figures,
        html.Div(id="differences-details", className="stack"),
        _build_trust_card(difference),
        dcc.Store(id="differences-lasso", data=lasso),
        build_after_paint_timer("differences-painted"),
        subtitle=f"{name_a} over {name_b}",
        actions=controls,
    )


def _build_selected_genes_card(difference: StudyDifference, versus: str, lasso: str | None) -> html.Section:
    vertices = parse_polygon(lasso)
    selected_genes = None if vertices is None else select_in_lasso(difference, vertices)
    return build_genes_card(difference, versus, selected_genes)


def _build_trust_card(difference: StudyDifference) -> html.Section:
    paragraphs = [f"{difference.accuracy} {_METHOD}", " ".join([difference.interval_note, *difference.notes])]
    return build_card("How far to trust this", html.Div(list(map(html.P, paragraphs)), id="differences-trust"))


def _build_gene_page(view: GeneDifference, versus: str, controls: list[Any]) -> html.Div:
    difference, gene, summary = view.difference, view.gene, view.summary
    interval = "No replicates, so no test"
    if difference.has_intervals:
        interval = f"95%: {format_log2_change(summary['low'])} to {format_log2_change(summary['high'])}"
    is_observed = not np.isnan(summary[OBSERVED])
    element_counts = view.elements["status"].value_counts()
    tiles = [
        build_stat_tile(
            "Observed",
            format_log2_change(summary[OBSERVED]) if is_observed else "–",
            "log2 fold change" if is_observed else "No RNA-seq in both",
        ),
        build_stat_tile("Predicted", format_log2_change(summary[PREDICTED]), interval),
        build_stat_tile("From the promoter", format_log2_change(summary["promoter"]), "Within 2 kb of the TSS"),
        *(
            build_stat_tile(
                f"From {status} elements",
                format_log2_change(summary[status]),
                f"{element_counts.get(status, 0)} within 250 kb",
            )
            for status in ELEMENT_STATUSES
        ),
    ]
    browser_url = build_page_url("/browser", gene=gene.name, locus=format_locus(view.locus), versus=versus)
    figures = [
        build_network_card(build_difference_network(view), "differences-graph"),
        build_difference_locus_card(view, browser_url),
    ]
    links = [
        html.A("All genes", href=build_page_url("/differences", versus=versus)),
        html.A("Gene page", href=build_gene_url(gene.name)),
    ]
    return build_page(
        gene.symbol,
        None,
        html.Div(build_stat_row(*tiles), id="differences-split"),
        html.Div(figures, className="columns gene-figures"),
        build_gene_elements_card(difference, versus, gene.name, view.elements),
        _build_trust_card(difference),
        subtitle=" over ".join(difference.names),
        actions=[*links, *controls],
    )


@callback(
    Output("differences-genes", "children"),
    Input("differences-lasso", "data"),
    State("differences-versus", "value"),
    prevent_initial_call=True,
)
def _update_genes(lasso: str | None, versus: str) -> html.Section:
    return _build_selected_genes_card(_get_difference(versus), versus, lasso)


@callback(
    Output("differences-details", "children"),
    Input("differences-painted", "data"),
    State("differences-versus", "value"),
    prevent_initial_call=True,
)
def _render_details(_: bool, versus: str) -> list[Any]:
    """Render the sections below the fold after the first paint, so that the plot appears sooner."""
    difference = _get_difference(versus)
    return [build_changed_elements_card(difference, versus), render_motif_section(difference)]


@callback(Input("differences-versus", "value"), State("differences-gene", "data"), prevent_initial_call=True)
def _open_comparison(versus: str, gene: str) -> None:
    navigate_to_url(build_page_url("/differences", versus=versus, gene=gene))


@callback(Input("differences-scatter", "clickData"), State("differences-versus", "value"), prevent_initial_call=True)
def _open_clicked_gene(click_data: dict[str, Any], versus: str) -> None:
    navigate_to_url(build_page_url("/differences", versus=versus, gene=unescape(click_data["points"][0]["text"])))


@callback(Output("differences-lasso", "data"), Input("differences-scatter", "selectedData"), prevent_initial_call=True)
def _store_lasso(selection: dict[str, Any] | None) -> Any:
    return (format_polygon(selection) or dash.no_update) if selection else ""


sync_controls_to_url(lasso=Input("differences-lasso", "data"))
