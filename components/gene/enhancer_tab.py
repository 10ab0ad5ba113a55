"""The Gene page's leading tab: the headline, graph, locus, marks, table and deletions of one `GeneResult`."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, State, callback, clientside_callback, dcc, html

from components.blocks import build_after_paint_timer, build_card, build_notice, build_stack
from components.chart import build_chart_card
from components.context import get_current_workspace
from components.cytoscape import build_network_card
from components.gene.charts import build_link_signal_chart, build_track_importance_chart
from components.gene.deletion import build_deletion_section
from components.gene.graph import build_gene_network
from components.gene.layout import add_card_control
from components.gene.locus import build_locus_card
from components.gene.summary import render_headline
from components.gene.tables import build_regulators_card, build_silencers_card
from components.links import sync_controls_to_url
from core.links.formatting import format_link_accuracy
from core.links.gene_result import GeneResult, get_gene_result
from core.links.regulators import NO_ELEMENT
from core.workspace.gene_search import find_gene

_BAR_MODES = [{"value": "importance", "label": "Importance"}, {"value": "signal", "label": "Signal"}]


def build_enhancer_tab(result: GeneResult, query: Mapping[str, str], comparison: html.Div) -> list[Any]:
    """Build the tab's sections. `query` holds the view's state from the URL."""
    link_id = query.get("element") if query.get("element") in result.links.index else None
    default_mode = "importance" if len(result.link_map.tracks) > 1 else "signal"  # one track's share is always 100%
    bar_mode = query["bars"] if query.get("bars") in ("importance", "signal") else default_mode
    mode_control = dmc.SegmentedControl(id="gene-bars-mode", data=_BAR_MODES, value=bar_mode, size="xs")
    bars = add_card_control(_build_bars_card(result, link_id, bar_mode), "gene-bars", mode_control)
    side_cards = build_stack(build_locus_card(result), bars)
    second_hop = query.get("hops") == "1"
    hop_switch = dmc.Switch(id="gene-hops", label="Second hop", checked=second_hop)
    graph = add_card_control(_build_graph_card(result, second_hop), "gene-graph-slot", hop_switch)
    return [
        build_notice(html.Span(render_headline(result), id="gene-answer")),
        comparison,
        html.Div([graph, side_cards], className="columns gene-figures"),
        html.Div(id="gene-details", className="stack"),
        dcc.Store(id="gene-element", data=link_id or ""),  # a store mounted with None triggers its callbacks
        build_after_paint_timer("gene-painted"),
    ]


def _build_graph_card(result: GeneResult, second_hop: bool) -> html.Section:
    return build_network_card(build_gene_network(result, second_hop=second_hop), "gene-graph")


def _build_bars_card(result: GeneResult, link_id: str | None, bar_mode: str) -> html.Section:
    has_importance = link_id is None or result.links.at[link_id, "element"] != NO_ELEMENT
    build_chart = build_track_importance_chart if has_importance and bar_mode != "signal" else build_link_signal_chart
    return build_chart_card(build_chart(result, link_id))


def _get_current_result(gene_name: str) -> GeneResult:
    workspace = get_current_workspace()
    return get_gene_result(workspace, find_gene(workspace, gene_name))


@callback(
    Output("gene-details", "children"),
    Input("gene-painted", "data"),
    State("gene-query", "data"),
    State("gene-element", "data"),
    State("gene-name", "data"),
    prevent_initial_call=True,
)
def _render_details(_: bool, query: dict[str, str], link_id: str | None, gene_name: str) -> list[Any]:
    """Render the sections below the fold after the first paint, so that the figures appear sooner."""
    result = _get_current_result(gene_name)
    accuracy = " ".join([format_link_accuracy(result.link_map), *result.list_caveats()])
    return [
        html.Div(build_regulators_card(result, "gene-table", link_id or None), id="gene-regulators"),
        build_deletion_section(result, query),
        build_silencers_card(result),
        build_card("How far to trust this", html.P(accuracy, id="gene-accuracy")),
    ]


@callback(
    Output("gene-graph-slot", "children"),
    Input("gene-hops", "checked"),
    State("gene-name", "data"),
    prevent_initial_call=True,
)
def _update_second_hop(second_hop: bool, gene_name: str) -> html.Section:
    return _build_graph_card(_get_current_result(gene_name), second_hop)


@callback(
    Output("gene-bars", "children"),
    Input("gene-element", "data"),
    Input("gene-bars-mode", "value"),
    State("gene-name", "data"),
    prevent_initial_call=True,
)
def _update_bars(link_id: str | None, bar_mode: str, gene_name: str) -> html.Section:
    result = _get_current_result(gene_name)
    return _build_bars_card(result, link_id if link_id in result.links.index else None, bar_mode)


# assets/gene.js keeps one element selected in the graph, the locus view and the table.
clientside_callback(
    "node => { if (node) loopscope.tapGeneNode(node.id); }",
    Input("gene-graph", "tapNodeData"),
    prevent_initial_call=True,
)
clientside_callback(
    "(rows, id) => { if (rows?.[0] && rows[0].link_id !== id) loopscope.selectElement(rows[0].link_id); }",
    Input("gene-table", "selectedRows"),
    State("gene-element", "data"),
    prevent_initial_call=True,
)
clientside_callback(
    "id => { loopscope.highlightElement(id); }",
    Input("gene-element", "data"),
    Input("gene-painted", "data"),
    prevent_initial_call=True,
)
sync_controls_to_url(
    hops=Input("gene-hops", "checked"), element=Input("gene-element", "data"), bars=Input("gene-bars-mode", "value")
)
