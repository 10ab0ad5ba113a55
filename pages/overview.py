"""The Overview page: the study's contents, model accuracy and suggested genes."""

from typing import Any

import dash
from dash import Input, Output, callback, html

from components.blocks import (
    build_after_paint_timer,
    build_card,
    build_columns,
    build_empty_state,
    build_loading_state,
    build_notice,
    build_page,
    build_stack,
    build_stat_row,
    build_stat_tile,
    render_inline_code,
)
from components.chart import build_chart_card
from components.context import get_current_workspace, get_served_workspaces
from components.data.public import build_example_notice
from components.data.report import format_expression_count
from components.gene.suggestions import build_suggested_genes_card
from components.gene.summary import format_accuracy_source
from components.jobs.refresh import build_refresh_marker, build_training_state
from components.links import build_page_url
from components.models.untrained import get_missing_input_error
from components.overview import build_overview_accuracy_chart
from components.silencers.calls import build_accuracy_tiles
from core.analysis.comparison.loops import loop_gain
from core.links.formatting import format_link_accuracy
from core.links.link_store import get_link_map, is_link_map_stored
from core.models.enhancer_gene.accuracy import get_link_error
from core.models.silencer.calls import get_selected_calls
from core.models.silencer.folds import get_training_error
from core.models.silencer.shipped import get_shipped_model_error
from core.runtime.wording import format_count
from core.services.pipeline import is_step_queued, prepare_expression, prepare_links, prepare_silencers
from core.services.prefetch import prefetch_gene_page
from core.workspace.runs import Run, get_selected_run
from core.workspace.store import Workspace
from core.workspace.summary import Summary, summarise

dash.register_page(__name__, path="/", name="Overview")


def layout(**_: str) -> html.Div:
    if not get_served_workspaces():
        data_link = html.A("Make a study from your files, or download a public one.", href=build_page_url("/data"))
        return build_page("Loopscope", None, build_empty_state("No study is open", data_link))
    workspace = get_current_workspace()
    summary = summarise(workspace)
    is_ready = bool(get_link_error(workspace)) or is_link_map_stored(workspace)
    simulation_note = "A simulated genome with planted enhancers and silencers. " if summary.simulated else ""
    return build_page(
        workspace.study.name,
        f"{simulation_note}Search for a gene to see which distant regions switch it on or off.",
        build_example_notice() if summary.simulated else None,
        _build_study_tiles(summary),
        _build_links_row(workspace)
        if is_ready
        else html.Div(
            build_loading_state("Scoring every gene's elements", "This takes seconds, once."), id="overview-links"
        ),
        build_refresh_marker(),
        build_after_paint_timer("overview-painted"),
        html.Div(id="overview-models"),
        build_card("Coverage", html.Ul([html.Li(render_inline_code(note)) for note in summary.notes]))
        if summary.notes
        else None,
    )


@callback(Output("overview-links", "children"), Input("overview-painted", "data"), prevent_initial_call=True)
def render_pending_links(_: bool) -> html.Div:
    return _build_links_row(get_current_workspace())


@callback(Output("overview-models", "children"), Input("overview-painted", "data"), prevent_initial_call=True)
def render_model_cards(_: bool) -> html.Div:
    """Render the other models after the first paint: their cards read every anchor's score, and load Plotly."""
    workspace = get_current_workspace()
    run = get_selected_run(workspace, "expression")
    cards = _build_expression_card(workspace, run), _build_silencer_card(workspace)
    if run is None:
        return build_columns(*cards)
    return build_columns(build_stack(*cards), build_chart_card(build_overview_accuracy_chart(run)))


def _build_links_row(workspace: Workspace) -> html.Div:
    cards = build_suggested_genes_card(workspace), _build_link_model_card(workspace)
    prefetch_gene_page(workspace)
    return build_columns(*filter(None, cards))


def _build_link_model_card(workspace: Workspace) -> html.Section:
    title = "Enhancer–gene model"
    if link_error := get_link_error(workspace):
        return build_card(title, html.P(render_inline_code(link_error)))
    link_map = get_link_map(workspace)
    accuracy = link_map.accuracy
    source = format_accuracy_source(link_map)
    element_hint = "Coarsely located" if link_map.has_coarse_elements else "With summits"
    tiles = build_stat_row(
        build_stat_tile("Elements", f"{len(link_map.elements):,}", element_hint),
        build_stat_tile(
            f"AUPRC in {source}", f"{accuracy.auprc:.2f}", f"Distance alone: {accuracy.distance_auprc:.2f}"
        ),
        build_stat_tile(f"Precision in {source}", f"{accuracy.precision:.0%}", f"At {accuracy.recall:.0%} recall"),
    )
    paragraphs = [format_link_accuracy(link_map)]
    if link_map.has_coarse_elements:
        paragraphs.append("An accessibility track (DNase or ATAC) would locate elements more exactly.")
    if is_step_queued(workspace, prepare_links):
        paragraphs.append("A model is being fitted to this study's CRISPR pairs, and takes over if it is better.")
    weights = (
        "Fitted to this study's CRISPR pairs" if link_map.run_id else "The shipped weights, which need no training"
    )
    return build_card(title, tiles, *map(html.P, paragraphs), note=f"{weights}.")


def _build_study_tiles(summary: Summary) -> html.Div:
    elements = ", ".join(format_count(count, label) for label, count in list(summary.labels.items())[:2])
    marks = ", ".join(summary.tracks[:2]) + (", …" if len(summary.tracks) > 2 else "")
    tiles = [
        build_stat_tile("Genes", f"{summary.genes:,}", format_expression_count(summary)),
        build_stat_tile("Tracks", f"{len(summary.tracks):,}", marks or "None"),
    ]
    if summary.loops:
        tiles.append(build_stat_tile("Loops", f"{summary.loops:,}", f"between {summary.anchors:,} anchors"))
    if elements:
        tiles.append(build_stat_tile("Labelled anchors", f"{sum(summary.labels.values()):,}", elements))
    return build_stat_row(*tiles)


def _format_optional_metric(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"


def _build_expression_card(workspace: Workspace, run: Run | None) -> html.Section:
    title = "Expression model"
    if run is None:
        if is_step_queued(workspace, prepare_expression):
            return build_card(title, build_training_state("expression model"))
        if error := get_missing_input_error(workspace, "expression"):
            return build_card(title, html.P(render_inline_code(error)))
        return build_card(title, html.P(["None is trained on these inputs. ", _build_models_link("Train one.")]))
    gain = loop_gain(workspace, run)
    metrics = run.metrics
    tiles = build_stat_row(
        build_stat_tile("AUROC", _format_optional_metric(metrics["auroc"]), "Active or not; 0.5 is chance"),
        build_stat_tile("Pearson r", _format_optional_metric(metrics["pearson"]), "Of log expression"),
    )
    loop_summary = gain.sentence if gain else _build_models_link("Train its controls to see what the loops add.")
    return build_card(title, tiles, html.P(loop_summary), note=f"The {run.settings['model']} model, on held-out genes.")


def _build_silencer_card(workspace: Workspace) -> html.Section:
    title = "Silencer model"
    if (calls := get_selected_calls(workspace)) is None:
        if is_step_queued(workspace, prepare_silencers):
            return build_card(title, build_training_state("silencer model"))
        error = get_training_error(workspace) and get_shipped_model_error(workspace)
        next_step: Any = (
            render_inline_code(error) if error else ["No scan is ready. ", _build_models_link("Start one.", "silencer")]
        )
        return build_card(title, html.P(next_step))
    call_hint = f"of {len(calls.table):,} {calls.scan.site_noun}s"
    tiles = build_stat_row(
        *build_accuracy_tiles(calls), build_stat_tile("Called", f"{calls.table['call'].sum():,}", call_hint)
    )
    link = html.A("See the candidates, and how far to trust the calls.", href=build_page_url("/silencers"))
    source = calls.run.metrics.get("transfer", {}).get("study")
    note = f"The {calls.run.settings['model']} model, {f'trained on {source}' if source else 'cross-validated'}."
    return build_card(
        title,
        tiles,
        build_notice(calls.suppression_reason) if calls.suppression_reason else None,
        html.P(link),
        note=note,
    )


def _build_models_link(text: str, model_type: str = "expression") -> html.A:
    return html.A(text, href=build_page_url("/models", kind=model_type))
