"""The tables of the Differences page. `versus` is always the URL key of study B."""

from collections.abc import Mapping
from typing import Any

import pandas as pd
from dash import html

from components.links import add_region_labels, build_page_url, convert_row_to_region
from components.table import Column, build_table_card
from core.analysis.differential.difference import GAINED, LOST, OBSERVED, PREDICTED, SHARED, StudyDifference
from core.genome.locus import format_locus
from core.runtime.wording import format_count


def _build_gene_column(versus: str) -> Column:
    def build_url(row: Mapping[str, Any]) -> str | None:
        has_gene = isinstance(row["gene_id"], str)
        return build_page_url("/differences", versus=versus, gene=row["gene_id"]) if has_gene else None

    return Column("gene", "Gene", link=build_url, width=100)


def _list_element_columns(difference: StudyDifference, versus: str, gene: str | None = None) -> list[Column]:
    def build_url(row: Mapping[str, Any]) -> str:
        return build_page_url("/browser", highlight=format_locus(convert_row_to_region(row)), gene=gene, versus=versus)

    tooltip = "On one scale for both studies: 0 at background, and about 4 for the strongest elements"
    return [
        Column("region", "Element", link=build_url),
        Column("status", "Status", tooltip=f"In {difference.names[0]}. Shared: no clear change"),
        Column("activity_a", f"Activity in {difference.names[0]}", ".2f", tooltip=tooltip),
        Column("activity_b", f"Activity in {difference.names[1]}", ".2f", tooltip=tooltip),
    ]


def build_genes_card(difference: StudyDifference, versus: str, selected_genes: pd.DataFrame | None) -> html.Section:
    """Build the table of `selected_genes`, or of all genes if it is None."""
    genes = difference.genes if selected_genes is None else selected_genes
    number_columns = [
        (PREDICTED, "Predicted", "Predicted log2 fold change: the sum of Promoter, Gained, Lost and Shared"),
        *[(OBSERVED, "Observed", "log2 fold change of RNA + 1")] * difference.has_observed_changes,
        ("promoter", "Promoter", "The part due to signal within 2 kb of the TSS"),
        *((status, status.title(), f"The part due to {status} elements") for status in (GAINED, LOST, SHARED)),
    ]
    columns = [
        Column(field, header, "+.2f", tooltip=tooltip, width=44 + 6 * len(header))
        for field, header, tooltip in number_columns
    ]
    if difference.has_intervals:
        columns.insert(1, Column("margin", "±", ".2f", tooltip="Half the 95% interval, from replicates", width=58))
    title = "Genes by predicted change"
    note: Any = "Draw a lasso on the plot to narrow them."
    if selected_genes is not None:
        title = f"{format_count(len(genes), 'gene')} in the lasso"
        note = html.A("List all genes again", href=build_page_url("/differences", versus=versus))
    genes = genes.assign(comparison=difference.title)
    rows = genes.assign(margin=genes["high"] - genes[PREDICTED])
    return build_table_card(title, rows, [_build_gene_column(versus), *columns], note=note, csv_columns=list(genes))


def build_changed_elements_card(difference: StudyDifference, versus: str) -> html.Section:
    elements = difference.elements[difference.elements["status"] != SHARED]
    elements = elements.sort_values("contribution", ascending=False, key=abs, kind="stable")
    elements = elements.assign(comparison=difference.title)
    columns = [
        *_list_element_columns(difference, versus),
        _build_gene_column(versus),
        Column("contribution", "Contribution", "+.3f", tooltip="Its part of that gene's predicted log2 fold change"),
    ]
    return build_table_card(
        "Gained and lost elements",
        add_region_labels(elements),
        columns,
        note="Each with the gene whose prediction it changes most. An element at a TSS counts as that gene's promoter.",
        visible_row_count=8,
        csv_columns=list(elements),
    )


def build_gene_elements_card(
    difference: StudyDifference, versus: str, gene: str, elements: pd.DataFrame
) -> html.Section:
    elements = elements.assign(comparison=difference.title)
    columns = _list_element_columns(difference, versus, gene)
    columns.insert(1, Column("distance", "From TSS (bp)", "+,d"))
    columns.append(Column("contribution", "Contribution", "+.3f", tooltip="Its part of the predicted log2 fold change"))
    return build_table_card(
        f"The elements of {gene}",
        add_region_labels(elements),
        columns,
        note="Their contributions and the promoter's sum to the predicted change.",
        visible_row_count=8,
        csv_columns=list(elements),
    )
