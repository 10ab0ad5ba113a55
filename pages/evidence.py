"""The Evidence page: contacts, motifs, chromatin states, expression and CRISPR, each compared with its control."""

import json
from typing import Any

import dash
from dash import Input, Output, State, callback, clientside_callback, ctx, dcc, html, set_props

from components.blocks import (
    build_empty_state,
    build_error_state,
    build_page,
    build_select_options,
    build_stack,
    render_errors_inline,
    show_toast,
    wrap_with_spinner,
)
from components.context import get_current_workspace
from components.evidence import waiting
from components.evidence.controls import (
    MAX_REGION_SETS,
    build_evidence_controls,
    build_region_set_buttons,
    get_missing_input_hint,
)
from components.evidence.views import RESULT_RENDERERS
from components.jobs import watch_job
from components.links import sync_controls_to_url
from components.uploads import open_uploaded_file
from core.analysis.evidence.region_sets import (
    ADDED_SET_PREFIX,
    add_region_set,
    get_control_note,
    list_region_sets,
    load_region_set,
    remove_region_set,
)
from core.models.silencer.calls import get_selected_calls
from core.runtime.errors import LoopscopeError
from core.services.analysis_requests import AnalysisRequest
from core.services.crispr_request import CrisprRequest
from core.services.evidence_prefetch import start_evidence_prefetch
from core.workspace.store import Workspace

dash.register_page(__name__, path="/evidence", name="Evidence")

# The controls that each tab shows.
_CONTROLS_BY_TAB = {
    "apa": ["buttons", "set", "beside", "resolution", "values"],
    "motifs": ["buttons", "set"],
    "states": ["buttons", "set", "states"],
    "overlap": ["buttons", "set", "other"],
    "expression": ["buttons", "set"],
    "crispr": [],
}
_CONTROL_NAMES = ["set", "beside", "resolution", "values", "states", "other"]
_BOX_NAMES = ["buttons", *_CONTROL_NAMES]
# The default, auto, has no entry, so that its request equals the prefetched one.
_CONTACT_OPTIONS: dict[str, dict[str, Any]] = {
    "none": {"norm": "none"},
    "balanced": {"norm": "balanced"},
    "expected": {"expected": True},
}
_INPUTS = {name: Input(f"evidence-{name}", "value") for name in ["view", *_CONTROL_NAMES]}


def layout(**query: str) -> html.Div:
    return build_page(
        "Evidence",
        "Reasons to believe a set of regions, or to doubt it. Each result stands beside its control.",
        build_evidence_controls(get_current_workspace(), query),
        wrap_with_spinner(html.Div(id="evidence-result")),
        dcc.Store(id=waiting.COMPLETION_STORE_ID),
        actions=build_region_set_buttons(),
    )


sync_controls_to_url(**_INPUTS)
clientside_callback(
    f"view => {json.dumps(_BOX_NAMES)}.map(name => !{json.dumps(_CONTROLS_BY_TAB)}[view].includes(name))",
    [Output(f"evidence-{name}-box", "hidden") for name in _BOX_NAMES],
    _INPUTS["view"],
)
callback(
    Output(waiting.STAGE_LABEL_ID, "title"),  # Dash needs an output to fire this when the token store mounts.
    Input(waiting.TOKEN_STORE_ID, "data"),
    background=True,
    progress=Output(waiting.STAGE_LABEL_ID, "children"),
    interval=500,
)(waiting.run_background_analysis)


@callback(
    Output("evidence-result", "children"),
    inputs={"control_values": _INPUTS, "completion": Input(waiting.COMPLETION_STORE_ID, "data")},
)
@render_errors_inline
def update_evidence_result(control_values: dict[str, Any], completion: dict[str, str] | None) -> Any:
    workspace = get_current_workspace()
    if hint := get_missing_input_hint(workspace, control_values["view"]):
        return build_empty_state("The study lacks an input for this analysis", hint)
    if not control_values["set"] and control_values["view"] != "crispr":
        return build_empty_state("No regions yet", "Add a BED or BEDPE file above, or train a silencer model.")
    analysis_request = _build_analysis_request(workspace, control_values)
    if (
        ctx.triggered_id == waiting.COMPLETION_STORE_ID
        and completion
        and completion["token"] == analysis_request.key
        and completion["problem"]
    ):
        return build_error_state(completion["problem"])
    if analysis_request.is_slow:
        return waiting.build_pending_analysis(analysis_request)
    if ctx.triggered_id == waiting.COMPLETION_STORE_ID and (job := start_evidence_prefetch(workspace)):
        watch_job(job)
    result = RESULT_RENDERERS[analysis_request.analysis](analysis_request.compute_result(), *analysis_request.sets)
    note = get_control_note(workspace) if control_values["view"] in ("motifs", "states", "overlap") else None
    return build_stack(result, html.P(note, className="note")) if note else result


def _build_analysis_request(workspace: Workspace, control_values: dict[str, Any]) -> AnalysisRequest:
    view = control_values["view"]
    set_keys = [control_values["set"]]
    settings = dict[str, Any]()
    if view == "crispr":
        return CrisprRequest.from_workspace(workspace)
    if view == "apa":
        set_keys = list(dict.fromkeys([*set_keys, *(control_values["beside"] or [])]))[:MAX_REGION_SETS]
        settings = {"resolution": int(control_values["resolution"] or 10_000)}
        settings |= _CONTACT_OPTIONS.get(control_values["values"], {})
    elif view == "overlap":
        set_keys.append(control_values["other"])
    elif view == "states":
        if control_values["states"] and control_values["states"] not in workspace.study.states:
            raise LoopscopeError("The study no longer has that segmentation. Reload the page.")
        settings = {"states": control_values["states"]}
    analysis = {
        "apa": "contact_enrichment",
        "motifs": "motif_enrichment",
        "states": "chromatin_states",
        "overlap": "overlap",
        "expression": "target_expression",
    }[view]
    region_sets = tuple(load_region_set(workspace, key, get_selected_calls(workspace)) for key in set_keys)
    return AnalysisRequest(workspace, analysis, region_sets, settings)


clientside_callback(
    f"(key, isReadOnly) => key?.startsWith({ADDED_SET_PREFIX!r}) && !isReadOnly ? 'block' : 'none'",
    Output("evidence-remove", "display"),
    _INPUTS["set"],
    State("evidence-upload", "disabled"),
)


@callback(
    Input("evidence-upload", "contents"),
    State("evidence-upload", "filename"),
    prevent_initial_call=True,
)
def handle_set_upload(contents: str | None, filename: str) -> None:
    if not contents:
        return
    # Clear first, so that the same file can be uploaded again after an error.
    set_props("evidence-upload", {"contents": None})
    with open_uploaded_file(contents, filename) as path:
        key, dropped = add_region_set(get_current_workspace(), path)
    dropped_text = "; ".join(f"{row_count:,} rows {reason}" for reason, row_count in dropped.items())
    show_toast(
        f"Added {filename} as {key.removeprefix(ADDED_SET_PREFIX)}."
        + (f" Left out: {dropped_text}." if dropped_text else "")
    )
    _update_set_options(key)


@callback(Input("evidence-remove", "n_clicks"), State("evidence-set", "value"), prevent_initial_call=True)
def handle_set_removal(_: int, key: str) -> None:
    remove_region_set(get_current_workspace(), key)
    _update_set_options(None)


def _update_set_options(selected_key: str | None) -> None:
    set_labels = list_region_sets(get_current_workspace())
    first_key = next(iter(set_labels), None)
    options = build_select_options(set_labels)
    set_props("evidence-set", {"data": options, "value": selected_key or first_key, "disabled": not set_labels})
    set_props("evidence-other", {"data": options, "value": first_key, "disabled": not set_labels})
    set_props("evidence-beside", {"data": options} | ({} if selected_key else {"value": []}))
