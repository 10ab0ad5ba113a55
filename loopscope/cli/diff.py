"""`loopscope diff`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from core.runtime.errors import LoopscopeError
from core.runtime.wording import format_count
from loopscope.cli.options import JsonOption, open_workspace
from loopscope.cli.output import (
    format_simulated_suffix,
    print_columns,
    print_json,
    print_regions,
    save_table,
    show_progress_bars,
    validate_table_path,
)

if TYPE_CHECKING:
    import pandas as pd

    from core.analysis.differential.difference import StudyDifference

_MAX_PRINTED_ROWS = 20
_GENE_HEADERS = {
    "gene": "Gene",
    "predicted_log2_fold_change": "Predicted",
    "low": "95% low",
    "high": "95% high",
    "observed_log2_fold_change": "Observed",
    "promoter": "Promoter",
    "gained": "Gained",
    "lost": "Lost",
    "shared": "Shared",
}
_ELEMENT_HEADERS = {
    "region": "Element",
    "distance": "From TSS (bp)",
    "status": "Status",
    "activity_a": "Activity in A",
    "activity_b": "Activity in B",
    "contribution": "Contribution",
}


def command(
    workspaces: Annotated[list[Path], typer.Option("--workspace", "-w", help="Twice: study A, then study B.")],
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write the genes as .csv or .tsv.")] = None,
    elements: Annotated[Path | None, typer.Option(help="Write the elements as .csv or .tsv.")] = None,
    gene: Annotated[str | None, typer.Option(help="Report this gene alone, with its elements.")] = None,
    motifs: Annotated[bool, typer.Option("--motifs", help="Test motifs in gained against lost elements.")] = False,
    json: JsonOption = False,
) -> None:
    """Rank genes by their predicted change between two cell types or conditions, A over B."""
    from core.analysis.differential.difference import compare_studies
    from core.analysis.differential.motifs import combine_motif_tables, compare_motifs, summarise_motifs

    if len(workspaces) != 2:
        raise LoopscopeError(f"Name two workspaces, as in `-w A -w B`, not {len(workspaces)}.")
    if output and elements and output.resolve() == elements.resolve():
        raise LoopscopeError(f"-o and --elements both name {output}. Give each its own file.")
    workspace_a, workspace_b = map(open_workspace, workspaces)
    for workspace in (workspace_a, workspace_b):
        validate_table_path(workspace, output)
        validate_table_path(workspace, elements)
    with show_progress_bars():
        difference = compare_studies(workspace_a, workspace_b)
        enrichments = compare_motifs(workspace_a, workspace_b) if motifs else {}
    gene_table = difference.genes.loc[[difference.get_gene(gene).name]] if gene else difference.genes
    element_table = difference.get_gene_elements(gene) if gene else difference.elements
    save_table(workspace_a, gene_table, output, subject=difference.title)
    save_table(workspace_a, element_table, elements, subject=difference.title)
    if json:
        tables = {"genes": gene_table, "elements": element_table}
        tables |= {"motifs": combine_motif_tables(enrichments)} if motifs else {}
        print_json(_summarise_for_json(difference) | {name: _list_records(table) for name, table in tables.items()})
        return
    name_a = difference.names[0]
    typer.echo(f"log2 fold changes of {difference.title}{format_simulated_suffix(workspace_a)}")
    headers = {name: header for name, header in _GENE_HEADERS.items() if gene_table[name].notna().any()}
    print_columns(gene_table.head(_MAX_PRINTED_ROWS), headers)
    if gene:
        print_regions(element_table.head(_MAX_PRINTED_ROWS), _ELEMENT_HEADERS)
    counts = ", ".join(f"{count:,} {status}" for status, count in difference.count_elements().items())
    lines = [
        f"{format_count(len(difference.genes), 'gene')}{'' if output or gene else ' (`-o FILE` writes them all)'}. "
        f"Elements in {name_a}: {counts}.",
        difference.accuracy,
        difference.interval_note,
        *difference.notes,
        *(summarise_motifs(*item) for item in enrichments.items()),
    ]
    typer.echo("\n".join(lines))


def _summarise_for_json(difference: StudyDifference) -> dict[str, Any]:
    return {
        "studies": difference.names,
        "assays": difference.assays,
        "correlation": difference.correlation,
        "accuracy": difference.accuracy,
        "notes": [difference.interval_note, *difference.notes],
    }


def _list_records(table: pd.DataFrame) -> list[dict[str, Any]]:
    """Convert `table` by columns, which is several times faster than `to_dict` on 200,000 elements."""
    columns = list(table)
    return [
        dict(zip(columns, row, strict=True)) for row in zip(*(table[name].tolist() for name in columns), strict=True)
    ]
