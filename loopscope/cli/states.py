"""`loopscope states`"""

from pathlib import Path
from typing import Annotated

import typer

from loopscope.cli.evidence_options import RegionsArgument, open_region_set, print_heading
from loopscope.cli.options import JsonOption, RunOption, WorkspaceOption
from loopscope.cli.output import print_columns, print_json, save_table, validate_table_path

_STATE_HEADERS = {
    "state": "State",
    "repressive": "Repressive",
    "regions": "Regions",
    "share": "Share",
    "anchor_share": "Share of all anchors",
}
_BASELINE_HEADERS = {
    "against": "Known silencers against",
    "sensitivity": "Sensitivity",
    "specificity": "Specificity",
    "accuracy": "Accuracy",
    "auroc": "AUROC",
}


def command(
    workspace: WorkspaceOption,
    regions: RegionsArgument = "calls",
    states: Annotated[str | None, typer.Option(help="One of the study's segmentations, or a BED file.")] = None,
    repressive: Annotated[str, typer.Option(help="The repressive states, separated by commas.")] = "",
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Save the regions under no repressive state.")
    ] = None,
    run: RunOption = None,
    json: JsonOption = False,
) -> None:
    """Compare the chromatin states under regions with those under all anchors."""
    from core.analysis.evidence.reports import chromatin_states
    from core.analysis.evidence.states import STATE_DEPENDENCE_CAVEAT

    loaded_workspace, selected_set = open_region_set(workspace, regions, run)
    validate_table_path(loaded_workspace, output, regions, states)
    repressive_states = [name.strip() for name in repressive.split(",") if name.strip()]
    comparison = chromatin_states(loaded_workspace, selected_set, states=states, repressive=repressive_states)
    save_table(loaded_workspace, comparison.unrepressed, output, run)
    if json:
        print_json(
            {name: getattr(comparison, name) for name in ("chi_square", "degrees", "p_value", "unannotated")}
            | {
                "set": selected_set.name,
                "regions": len(selected_set.regions),
                "unrepressed": len(comparison.unrepressed),
            }
            | {
                "summary": comparison.verdict,
                "caveat": STATE_DEPENDENCE_CAVEAT,
                "states": comparison.table.to_dict("records"),
            }
            | {"repressive_score": [] if comparison.rival is None else comparison.rival.to_dict("records")}
        )
        return
    print_heading(loaded_workspace, f"Chromatin states of {selected_set.name}")
    print_columns(comparison.table, _STATE_HEADERS)
    typer.echo(comparison.verdict)
    if comparison.rival is not None:
        typer.echo("\nThe repressive score as a predictor, calling a silencer above 0.5:")
        print_columns(comparison.rival, _BASELINE_HEADERS)
    typer.echo(STATE_DEPENDENCE_CAVEAT)
