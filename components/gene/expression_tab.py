"""The Gene page's second tab: GC-MERGE's explanation of the predicted expression, by bins and marks."""

from collections.abc import Mapping
from typing import Any

import dash_mantine_components as dmc
from dash import Input, Output, State, callback, ctx, html, no_update

from components.blocks import build_after_paint_timer, build_columns, build_notice, build_stack
from components.chart import build_chart_card
from components.context import get_current_workspace
from components.cytoscape import build_network_card
from components.gene.bin_graph import build_bin_network
from components.gene.charts import build_bin_marks_chart, build_bin_signal_chart
from components.gene.layout import add_card_control
from components.gene.summary import EXPRESSION_NOTE
from components.gene.tables import build_bins_card
from components.gene.what_if import build_what_if_section
from components.links import sync_controls_to_url
from core.links.expression_view import ExpressionView, require_selected_expression_run
from core.links.formatting import format_tss_offset
from core.services.prefetch import submit_expression_view
from core.workspace.bin_signal import read_bin_signal
from core.workspace.gene_search import find_gene


def build_expression_tab(view: ExpressionView, query: Mapping[str, str], comparison: html.Div) -> list[Any]:
    """Build the tab's sections. `query` holds the view's state from the URL."""
    second_hop = query.get("hops") == "1"
    graph, table = _build_graph_and_table(view, second_hop)
    hop_switch = dmc.Switch(id="bins-hops", label="Second hop", checked=second_hop)
    mark_cards = build_stack(
        html.Div(_build_signal_card(view, view.tss_bin), id="bins-signal"),
        build_chart_card(build_bin_marks_chart(view)),
    )
    return [
        build_notice(" ".join(filter(None, [EXPRESSION_NOTE, view.explanation.loop_note]))),
        comparison,
        build_columns(add_card_control(graph, "bins-graph-slot", hop_switch), mark_cards, widths=(3, 2)),
        html.Div(table, id="bins-table-slot"),
        html.Div(id="bins-what-if"),
        build_after_paint_timer("bins-painted"),
    ]


def _build_graph_and_table(view: ExpressionView, second_hop: bool) -> tuple[html.Section, html.Section]:
    graph = build_network_card(build_bin_network(view, second_hop=second_hop), "bins-graph")
    return graph, build_bins_card(view, second_hop, "bins-table")


def _build_signal_card(view: ExpressionView, bin_index: int) -> html.Section:
    distance = view.regions.loc[view.regions["bin"] == bin_index, "distance"]
    symbol = view.explanation.gene.symbol
    location_text = (
        f"{format_tss_offset(distance.iloc[0])} from {symbol}" if len(distance) else f"the promoter of {symbol}"
    )
    return build_chart_card(build_bin_signal_chart(read_bin_signal(view.workspace, bin_index), location_text))


def _get_current_view(gene_name: str) -> ExpressionView:
    workspace = get_current_workspace()
    run = require_selected_expression_run(workspace)
    return submit_expression_view(workspace, run, find_gene(workspace, gene_name)).result()


@callback(
    Output("bins-what-if", "children"),
    Input("bins-painted", "data"),
    State("gene-query", "data"),
    State("gene-name", "data"),
    prevent_initial_call=True,
)
def _render_what_if(_: bool, query: dict[str, str], gene_name: str) -> html.Div:
    view = _get_current_view(gene_name)
    return build_what_if_section(view, list(view.workspace.study.tracks), query)


@callback(
    Output("bins-graph-slot", "children"),
    Output("bins-table-slot", "children"),
    Input("bins-hops", "checked"),
    State("gene-name", "data"),
    prevent_initial_call=True,
)
def _update_second_hop(second_hop: bool, gene_name: str) -> tuple[html.Section, html.Section]:
    return _build_graph_and_table(_get_current_view(gene_name), second_hop)


@callback(
    Output("bins-signal", "children"),
    Output("bins-table", "selectedRows"),
    Output("bins-table", "scrollTo"),
    Input("bins-graph", "tapNodeData"),
    Input("bins-table", "selectedRows"),
    State("gene-name", "data"),
    prevent_initial_call=True,
)
def _handle_bin_selection(node: dict[str, Any] | None, selected_rows: Any, gene_name: str) -> tuple[Any, Any, Any]:
    if node and ctx.triggered_id == "bins-graph":
        scroll_target = {"rowId": node["id"], "rowPosition": "middle"}
        return _build_signal_card(_get_current_view(gene_name), int(node["id"])), {"ids": [node["id"]]}, scroll_target
    if selected_rows and isinstance(selected_rows, list):
        return _build_signal_card(_get_current_view(gene_name), int(selected_rows[0]["bin"])), no_update, no_update
    return no_update, no_update, no_update


sync_controls_to_url(hops=Input("bins-hops", "checked"))
