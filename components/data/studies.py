"""Studies created on the Data page: the one in progress, and the saved ones."""

from pathlib import Path
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html

from components.blocks import build_card, build_notice, build_stack
from components.context import get_served_workspaces
from components.data.report import render_build_report
from components.jobs import build_job_panel
from components.links import build_page_url
from components.table import build_html_table
from core.preprocessing.draft.naming import compute_study_id
from core.preprocessing.draft.storage import STUDY_FILE_NAME, WORKSPACE_DIRECTORY_NAME, is_built, list_saved_studies
from core.preprocessing.draft.study import list_missing_inputs
from core.services import jobs
from core.workspace.store import Workspace

_PROGRESS_MESSAGES = {
    "building": "Building the study. This goes on if you leave the page.",
    "training": "The study is ready to open. Its other models go on training, even if you leave the page.",
    "ready": "The study is ready.",
    "untrained": "The study is built, but a job stopped before training ended.",
    "unbuilt": "The study was not built.",
}


def get_progress_state(study_directory: Path) -> str:
    """Return a key of `_PROGRESS_MESSAGES`."""
    study_jobs = jobs.list_jobs(study_directory / WORKSPACE_DIRECTORY_NAME)
    is_active = any(job.active for job in study_jobs)
    if not is_built(study_directory):
        return "building" if is_active else "unbuilt"
    if is_active:
        return "training"
    latest_states = {job.request.call.target: job.state for job in reversed(study_jobs)}
    return "ready" if set(latest_states.values()) <= {"finished"} else "untrained"


def get_progress_message(state: str) -> str:
    return _PROGRESS_MESSAGES[state]


def build_study_progress(study_directory: Path, state: str) -> html.Div:
    """Build the job's progress view. A callback updates `data-open` and `data-made` whenever the state changes."""
    job_panel = build_job_panel(study_directory, empty_state=html.P("This study has no job.", className="note"))
    return build_stack(
        html.Div(build_study_link(study_directory), id="data-open"),
        build_card(None, job_panel),
        html.Div(build_study_report(study_directory), id="data-made"),
        dcc.Store(id="data-making", data=study_directory.name),
        dcc.Store(id="data-stage", data=state),
        dcc.Interval(id="data-tick", interval=2000, disabled=state == "ready"),
    )


def build_study_link(study_directory: Path) -> html.Div | None:
    """Build the notice that opens the study, or return None if it is not built."""
    study_id, workspace = _find_served_study(study_directory)
    if workspace is None:
        return None
    link = html.A("Open the study", href=build_page_url("/", study=study_id))
    details = f". Its study file is {study_directory / STUDY_FILE_NAME}. " + " ".join(
        list_missing_inputs(workspace.study)
    )
    return build_notice(html.B(link), details)


def build_study_report(study_directory: Path) -> html.Div | None:
    _, workspace = _find_served_study(study_directory)
    return render_build_report(workspace) if workspace else None


def _find_served_study(study_directory: Path) -> tuple[str, Workspace | None]:
    study_id = compute_study_id(study_directory / WORKSPACE_DIRECTORY_NAME)
    return study_id, get_served_workspaces().get(study_id)


def get_saved_study_name(study_directory: Path) -> str:
    _, workspace = _find_served_study(study_directory)
    return workspace.study.name if workspace else study_directory.name


def _build_study_row(study_directory: Path) -> list[Any]:
    study_id, workspace = _find_served_study(study_directory)
    name = get_saved_study_name(study_directory)

    def build_button(action: str, **props: Any) -> dmc.Button:
        props["aria-label"] = f"{action.title()} {name}"
        return dmc.Button(
            f"{action.title()}…", id={"data": action, "key": study_id}, variant="subtle", size="xs", **props
        )

    if workspace:
        link = html.A("Open", href=build_page_url("/", study=study_id))
    else:
        link_text = (
            "Building: see its progress" if get_progress_state(study_directory) == "building" else "Not built: see why"
        )
        link = html.A(link_text, href=build_page_url("/data", making=study_directory.name))
    buttons = [build_button("rename") if workspace else None, build_button("delete", color="red")]
    return [html.B(name), str(study_directory), link, dmc.Group(buttons, gap=0, justify="end", wrap="nowrap")]


def build_saved_studies_card() -> Any:
    rows = list(map(_build_study_row, list_saved_studies()))
    return build_card("Studies made here", build_html_table(["Study", "Folder", "", ""], rows)) if rows else None
