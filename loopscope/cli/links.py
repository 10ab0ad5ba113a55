"""`loopscope links`"""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from core.runtime.errors import LoopscopeError
from core.runtime.wording import format_count
from loopscope.cli.options import (
    GenesArgument,
    JsonOption,
    ListOption,
    RunOption,
    WorkspaceOption,
    open_workspace,
    parse_gene_names,
)
from loopscope.cli.output import (
    format_simulated_suffix,
    print_json,
    print_regions,
    save_table,
    show_progress_bars,
    validate_table_path,
)

if TYPE_CHECKING:
    import pandas as pd

_MAX_PRINTED_LINKS = 25
_HEADERS = {
    "query": "Your region",
    "gene": "Gene",
    "role": "Type",
    "region": "Region",
    "distance": "From TSS (bp)",
    "loop": "Loop",
    "link_score": "Link score",
    "call": "Call",
    "importance": "Importance",
    "effect": "Deletion",
    "silencer_score": "Silencer score",
    "crispr": "CRISPRi",
}


def print_links(links: pd.DataFrame) -> None:
    """Print the columns of `links` that hold anything, in the words of the Gene page."""
    from core.links.formatting import CRISPR_CELL_LABELS, format_effect, format_link_types

    headers = {name: header for name, header in _HEADERS.items() if name == "region" or _has_values(links, name)}
    labelled_links = links.assign(
        role=format_link_types(links),
        effect=links["effect"].map(format_effect, na_action="ignore"),
        crispr=links["crispr"].map(CRISPR_CELL_LABELS),
    )
    print_regions(labelled_links, headers)


def _has_values(table: pd.DataFrame, column: str) -> bool:
    return column in table and bool(table[column].dropna().ne("").any())


def command(
    workspace: WorkspaceOption,
    genes: GenesArgument = None,
    listed: ListOption = None,
    regions: Annotated[Path | None, typer.Option(help="A BED file of regions or variants.")] = None,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Write all links as .csv or .tsv.")] = None,
    furthest: Annotated[int, typer.Option(min=1, metavar="BP", help="List links up to this far.")] = 2_000_000,
    run: RunOption = None,
    json: JsonOption = False,
) -> None:
    """Rank the likely enhancers and silencers of genes, or the likely targets of regions."""
    from core.io.name_lists import read_names
    from core.links.lookup import links_of_genes, links_of_regions

    if bool(genes or listed) == bool(regions):
        raise LoopscopeError("Name one or more genes or give --list, or else give --regions.")
    if file_names := [name for name in genes or [] if name.lower().endswith((".csv", ".tsv", ".txt", ".bed"))]:
        raise LoopscopeError(f"To read names from a file, write `--list {file_names[0]}`.")
    loaded_workspace = open_workspace(workspace)
    validate_table_path(loaded_workspace, output, regions, listed)
    with show_progress_bars():
        if regions:
            lookup_result = links_of_regions(loaded_workspace, regions, run=run, furthest_bp=furthest)
        else:
            names = parse_gene_names(genes) + (read_names(listed, loaded_workspace.genome) if listed else [])
            lookup_result = links_of_genes(loaded_workspace, names, run=run, furthest_bp=furthest)
    save_table(loaded_workspace, lookup_result.links, output, run)
    if json:
        print_json(vars(lookup_result) | {"links": lookup_result.links.to_dict("records")})
        return
    print_links(lookup_result.links.head(_MAX_PRINTED_LINKS))
    output_hint = "" if output else ". `-o FILE` writes them all"
    typer.echo(
        "\n".join(
            [
                format_count(len(lookup_result.links), "link")
                + f"{format_simulated_suffix(loaded_workspace)}{output_hint}.",
                lookup_result.accuracy,
                *lookup_result.notes,
            ]
        )
    )
