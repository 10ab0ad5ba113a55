"""The Data page's dialog, which renames a saved study, deletes one, or removes the uploads."""

from pathlib import Path
from typing import Any

import dash_mantine_components as dmc
from dash import ALL, Input, Output, State, callback, clientside_callback, ctx, dcc, html, set_props
from dash.exceptions import PreventUpdate

from components.blocks import build_notice, show_toast
from components.context import get_pinned_study_key, get_served_workspaces
from components.data.studies import get_saved_study_name
from components.links import build_page_url, navigate_to_url
from components.table import build_html_table
from core.preprocessing.catalogue import format_file_size
from core.preprocessing.draft import storage
from core.preprocessing.draft.deletion import DeletionPlan, execute_deletion, plan_study_deletion, plan_upload_deletion
from core.preprocessing.draft.naming import compute_study_id, rename_study
from core.runtime.errors import LoopscopeError
from core.runtime.read_only import require_writable
from core.runtime.wording import format_count
from core.services import jobs
from core.workspace.runs import list_runs
from core.workspace.store import Workspace


def build_dialog() -> dmc.Modal:
    """Build the closed dialog. `data-dialog-request` holds what its confirm button acts on."""
    # With `debounce`, Enter sends the value together with `n_submit`. Otherwise the last keystroke can arrive after it.
    name_input = dmc.TextInput(id="data-new-name", label="New name", debounce=True, **{"data-autofocus": True})
    buttons = [dmc.Button("Cancel", id="data-cancel", variant="default"), dmc.Button(id="data-confirm")]
    body = [html.Div(id="data-dialog-body", className="stack"), name_input, dmc.Group(buttons, justify="end", mt="md")]
    return dmc.Modal([*body, dcc.Store(id="data-dialog-request")], id="data-dialog", centered=True, size="lg")


def get_clicked_key() -> str:
    """Return the clicked button's key. Raise `PreventUpdate` if the callback fired only because a button was
    mounted.
    """
    require_writable()
    if not ctx.triggered_id or not ctx.triggered[0]["value"]:
        raise PreventUpdate
    return str(ctx.triggered_id["key"])


def _open_dialog(title: str, body: list[Any], action: str, request: dict[str, Any], name: str | None = None) -> None:
    set_props("data-dialog", {"opened": True, "title": title})
    set_props("data-dialog-body", {"children": body})
    set_props("data-new-name", {"value": name or "", "style": {"display": "none"} if name is None else {}})
    set_props("data-confirm", {"children": action, "color": "red" if name is None else None})
    set_props("data-dialog-request", {"data": request})


def _find_idle_study(study_id: str) -> Path:
    """Return the directory of the saved study `study_id`, or raise if it is gone or a job is using it."""
    for directory in storage.list_saved_studies():
        if compute_study_id(directory / storage.WORKSPACE_DIRECTORY_NAME) == study_id:
            if any(job.active for job in jobs.list_jobs(directory / storage.WORKSPACE_DIRECTORY_NAME)):
                raise LoopscopeError("A job is working on this study. Let it finish, or cancel it, and try again.")
            return directory
    raise LoopscopeError("That study is no longer there. Reload the page.")


def _plan_deletion(study_id: str | None) -> DeletionPlan:
    """Plan to delete the study `study_id`, or the uploads if it is None."""
    workspaces = get_served_workspaces().values()
    return plan_study_deletion(_find_idle_study(study_id), workspaces) if study_id else plan_upload_deletion(workspaces)


def _build_deletion_table(plan: DeletionPlan) -> html.Div:
    """List the files of `plan`, with a workspace's as one row."""
    workspace_directory = plan.directory / storage.WORKSPACE_DIRECTORY_NAME
    run_count = len(list_runs(Workspace.open(workspace_directory))) if _is_served(workspace_directory) else 0
    workspace_label = f"The workspace, with {format_count(run_count, 'trained run')}"
    sizes: dict[str, int] = {}
    for path, size in plan.sizes.items():
        label = workspace_label if path.is_relative_to(workspace_directory) else str(path.relative_to(plan.directory))
        sizes[label] = sizes.get(label, 0) + size
    rows = [[label, format_file_size(size)] for label, size in sizes.items()]
    return html.Div(build_html_table([f"In {plan.directory}", "Size"], rows), className="file-list", tabIndex="0")


def _is_served(workspace_directory: Path) -> bool:
    return compute_study_id(workspace_directory) in get_served_workspaces()


def _open_deletion_dialog(study_id: str | None, plan: DeletionPlan, warning: str | None = None) -> None:
    retained_names = ", ".join(str(path.relative_to(plan.directory)) for path in plan.retained_paths)
    note = "Files outside this folder are not touched." if study_id else "Studies have their own copies."
    body = [
        build_notice(warning, warning=True) if warning else None,
        _build_deletion_table(plan),
        html.P(f"Kept, because they are yours or another study reads them: {retained_names}.")
        if retained_names
        else None,
        html.P(f"This cannot be undone. {note}"),
    ]
    title = f"Delete “{get_saved_study_name(plan.directory)}”?" if study_id else "Remove these uploads?"
    _open_dialog(title, body, "Delete" if study_id else "Remove", {"study": study_id, "plan": plan.key})


@callback(Input("data-clear", "n_clicks"), prevent_initial_call=True)
def _handle_clear_click(_: int) -> None:
    require_writable()
    _open_deletion_dialog(None, _plan_deletion(None))


@callback(Input({"data": "delete", "key": ALL}, "n_clicks"), prevent_initial_call=True)
def _handle_delete_click(_: Any) -> None:
    study_id = get_clicked_key()
    _open_deletion_dialog(study_id, _plan_deletion(study_id))


@callback(Input({"data": "rename", "key": ALL}, "n_clicks"), prevent_initial_call=True)
def _handle_rename_click(_: Any) -> None:
    study_id = get_clicked_key()
    name = get_saved_study_name(_find_idle_study(study_id))
    _open_dialog(
        f"Rename “{name}”", [html.P("Its links and runs stay as they are.")], "Rename", {"study": study_id}, name
    )


clientside_callback(
    "() => false", Output("data-dialog", "opened"), Input("data-cancel", "n_clicks"), prevent_initial_call=True
)


@callback(
    Input("data-confirm", "n_clicks"),
    Input("data-new-name", "n_submit"),
    State("data-dialog-request", "data"),
    State("data-new-name", "value"),
    running=[(Output("data-confirm", "loading"), True, False)],
    prevent_initial_call=True,
)
def _handle_confirm_click(_clicks: int, _submits: int, request: dict[str, Any], name: str) -> None:
    require_writable()
    study_id = request["study"]
    current_key = get_pinned_study_key()
    if "plan" not in request:
        rename_study(_find_idle_study(study_id), name)
        navigate_to_url(build_page_url("/data"))
        return
    plan = _plan_deletion(study_id)
    if plan.key != request["plan"]:
        _open_deletion_dialog(study_id, plan, "The files changed, so nothing was deleted. Check this new list.")
        return
    execute_deletion(plan)
    if not study_id:
        set_props("data-dialog", {"opened": False})
        set_props("data-uploaded", {"data": plan.key})
        return
    for job in jobs.list_jobs(plan.directory / storage.WORKSPACE_DIRECTORY_NAME):
        jobs.dismiss_job(job.id)
    show_toast("The study was deleted.")
    navigate_to_url(build_page_url("/data", study=None if current_key == study_id else current_key))
