"""`loopscope variants`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import orjson
import typer

from core.runtime.errors import LoopscopeError
from core.runtime.wording import format_count
from loopscope.cli.options import JsonOption, open_workspace
from loopscope.cli.output import (
    format_simulated_suffix,
    print_columns,
    save_table,
    show_progress_bars,
    validate_table_path,
)

if TYPE_CHECKING:
    from core.analysis.variants.report import VariantReport

_MAX_PRINTED_ROWS = 20
_JSON_BATCH_SIZE = 50_000
_HEADERS = {"gene": "Best gene", "score": "Score", "reason": "Reason", "nearest_gene": "Nearest gene"}


def command(
    file: Annotated[Path, typer.Argument(help="A VCF, a BED file, a table with positions, or a list of ids.")],
    workspaces: Annotated[
        list[Path],
        typer.Option("--workspace", "-w", help="The workspace. Repeat it to see in which study each variant acts."),
    ],
    output: Annotated[
        Path | None, typer.Option("--output", "-o", help="Write each variant's genes as .csv or .tsv.")
    ] = None,
    loci: Annotated[Path | None, typer.Option(help="Write each credible set's genes as .csv or .tsv.")] = None,
    chain: Annotated[Path | None, typer.Option(help="A chain file that lifts the variants to the study.")] = None,
    save: Annotated[bool, typer.Option("--save", help="Keep the list in the workspace, for the app.")] = False,
    json: JsonOption = False,
) -> None:
    """Rank the genes that variants, and credible sets, most likely act on."""
    from core.analysis.variants.report import build_variant_report, validate_studies
    from core.analysis.variants.store import save_variant_set
    from core.analysis.variants.variant_sets import load_variant_set

    workspace, *other_workspaces = map(open_workspace, workspaces)
    for study_workspace in (workspace, *other_workspaces):
        for path in (output, loci):
            validate_table_path(study_workspace, path, file, chain)
    if output and loci and output.resolve() == loci.resolve():
        raise LoopscopeError("Give -o and --loci different files.")
    validate_studies(workspace, other_workspaces)
    with show_progress_bars():
        variant_set = load_variant_set(workspace, file, chain)
        report = build_variant_report(workspace, variant_set, other_workspaces)
    save_table(workspace, report.variants, output)
    save_table(workspace, report.loci, loci)
    if save:
        typer.echo(f"The Variants page lists it as {save_variant_set(workspace, variant_set)}.", err=True)
    if json:
        _print_json_report(report)
    else:
        _print_report(report, format_simulated_suffix(workspace) + ("" if output else ". `-o FILE` writes them all"))


def _print_json_report(report: VariantReport) -> None:
    """Stream the tables in batches, because millions of rows would not fit in memory as dicts."""
    typer.echo("{", nl=False)
    for name in ("variants", "loci", "enrichment", "motifs"):
        table = getattr(report, name)
        typer.echo(f'"{name}": [', nl=False)
        for first_row in range(0, len(table), _JSON_BATCH_SIZE):
            records = table.iloc[first_row : first_row + _JSON_BATCH_SIZE].to_json(
                orient="records", double_precision=12
            )
            typer.echo((("," if first_row else "") + records[1:-1]).encode(), nl=False)
        typer.echo("],")
    typer.echo(b'"notes": ' + orjson.dumps(report.notes) + b"}")


def _print_report(report: VariantReport, suffix: str) -> None:
    from core.analysis.variants.enrichment import describe_enrichment

    is_best = report.variants["rank"] == 1
    if len(report.loci):
        best_rows = report.loci[report.loci["rank"] == 1]
        headers = {"credible_set": "Credible set", **_HEADERS, "linked_pip": "Linked PIP", "variant_id": "Through"}
        print_columns(best_rows.sort_values(["linked_pip", "score"], ascending=False)[:_MAX_PRINTED_ROWS], headers)
        typer.echo(f"{len(best_rows):,} credible sets. `--loci FILE` writes the genes of each.")
    else:
        best_rows = report.variants.iloc[is_best.to_numpy().nonzero()[0][:_MAX_PRINTED_ROWS]]
        headers = {"variant_id": "Variant", **_HEADERS, "element_distance": "To an element (bp)"}
        headers |= {
            name: label for name, label in (("active_in", "Acts in"), ("motifs", "Motifs")) if name in best_rows
        }
        print_columns(best_rows.astype(object).where(best_rows.notna(), None), headers)
    pair_text = format_count(len(report.variants), "variant–gene pair")
    summary = f"{format_count(is_best.sum(), 'variant')}, in {pair_text}{suffix}."
    typer.echo("\n".join([summary, *describe_enrichment(report.enrichment), *report.notes]))
