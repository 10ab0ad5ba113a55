"""The version, study and runs that a file's results came from."""

from core.models.enhancer_gene.accuracy import get_link_error
from core.models.enhancer_gene.settings import select_link_run
from core.services.export.description import format_description
from core.workspace.runs import Run, find_run, get_selected_run
from core.workspace.store import Workspace


def get_runs_in_use(workspace: Workspace, run_id: str | None = None) -> dict[str, Run | None]:
    """Map each model type that has results to its run: `run_id`, or else the one that pages and commands select.

    `links` maps to None for the shipped weights.
    """
    runs: dict[str, Run | None] = {} if get_link_error(workspace) else {"links": select_link_run(workspace)}
    for model_type in ("expression", "silencer"):
        if run := get_selected_run(workspace, model_type):
            runs[model_type] = run
    if run_id:
        run = find_run(workspace, run_id)
        runs[run.kind] = run
    return runs


def format_provenance(workspace: Workspace, run_id: str | None = None, subject: str = "") -> str:
    """Return one line with the study, the file's `subject`, Loopscope's version and `get_runs_in_use`."""
    runs = get_runs_in_use(workspace, run_id).values()
    origin = "; ".join(f"run {run.id}" if run else "links from the shipped weights" for run in runs)
    return format_description(workspace.study, subject, origin)
