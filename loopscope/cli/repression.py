"""`loopscope repression`"""

from pathlib import Path
from typing import Annotated

import typer

from loopscope.cli.evidence_options import RegionsArgument, open_region_set, print_heading
from loopscope.cli.options import JsonOption, RunOption, WorkspaceOption
from loopscope.cli.output import print_json, save_table, validate_table_path


def command(
    workspace: WorkspaceOption,
    regions: RegionsArgument = "calls",
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save the genes (TSV, CSV).")] = None,
    run: RunOption = None,
    json: JsonOption = False,
) -> None:
    """Test whether genes that loop to the regions are expressed less than matched genes."""
    from core.analysis.evidence.reports import target_expression

    loaded_workspace, selected_set = open_region_set(workspace, regions, run)
    validate_table_path(loaded_workspace, output, regions)
    comparison = target_expression(loaded_workspace, selected_set)
    save_table(loaded_workspace, comparison.genes, output, run)
    if json:
        counts = {
            "set": selected_set.name,
            "genes": comparison.count(looped=True),
            "controls": comparison.count(looped=False),
        }
        effects = {name: getattr(comparison, name) for name in ("effect", "low", "high", "unmatched_effect")}
        print_json(counts | effects | {"summary": comparison.verdict})
    else:
        print_heading(loaded_workspace, f"Expression of the genes that loop to {selected_set.name}")
        typer.echo(f"{comparison.verdict}\nWithout matching, the difference is {comparison.unmatched_effect:+.2f}.")
