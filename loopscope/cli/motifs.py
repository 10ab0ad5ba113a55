"""`loopscope motifs`"""

from pathlib import Path
from typing import Annotated

import typer

from loopscope.cli.evidence_options import RegionsArgument, open_region_set, print_heading
from loopscope.cli.options import JsonOption, RunOption, WorkspaceOption
from loopscope.cli.output import print_columns, print_json, save_table, show_progress_bars, validate_table_path

_HEADERS = {
    "name": "Motif",
    "motif_id": "Id",
    "matches": "Matches",
    "paper_score": "−ln share",
    "regions": "Regions",
    "controls": "Controls",
    "odds_ratio": "Odds ratio",
    "fdr": "FDR",
}


def command(
    workspace: WorkspaceOption,
    regions: RegionsArgument = "calls",
    p_value: Annotated[float, typer.Option(help="A match needs a smaller p-value than this.")] = 1e-6,
    window: Annotated[int, typer.Option(min=20, max=5000, help="Bases scanned about each centre.")] = 600,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Save every motif (TSV, CSV).")] = None,
    run: RunOption = None,
    json: JsonOption = False,
) -> None:
    """Find the motifs that regions hold more often than GC-matched anchors do."""
    from core.analysis.evidence.reports import motif_enrichment

    loaded_workspace, selected_set = open_region_set(workspace, regions, run)
    validate_table_path(loaded_workspace, output, regions)
    with show_progress_bars():
        enrichment = motif_enrichment(loaded_workspace, selected_set, p_value=p_value, window_bp=window)
    save_table(loaded_workspace, enrichment.table, output, run)
    if json:
        count_fields = ("regions", "with_sequence", "scanned", "controls", "gc", "control_gc", "too_short")
        summary = {
            "set": selected_set.name,
            "summary": enrichment.verdict,
            "motifs": enrichment.table.to_dict("records"),
        }
        print_json({name: getattr(enrichment, name) for name in count_fields} | summary)
        return
    print_heading(loaded_workspace, f"Motifs of {selected_set.name}")
    top_motifs = enrichment.table.head(20)
    print_columns(top_motifs.assign(fdr=top_motifs["fdr"].map("{:.2g}".format, na_action="ignore")), _HEADERS)
    typer.echo(f"{enrichment.verdict}\n{enrichment.coverage}")
