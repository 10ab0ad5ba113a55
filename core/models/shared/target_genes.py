"""The genes whose promoters an anchor loops to. A promoter lies at the TSS that `get_tss` chooses."""

from collections import defaultdict

import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc

from core.models.shared.tss import get_tss
from core.runtime.cache import cache_on_disk
from core.runtime.memoization import memoize
from core.workspace.gene_search import get_gene_index
from core.workspace.genes import get_gene_table
from core.workspace.promoters import MAX_TARGET_DISTANCE_BP, find_gene_partners
from core.workspace.store import Workspace

GENE_SEPARATOR = ", "


@memoize(8)
@cache_on_disk
def find_anchor_targets(workspace: Workspace, max_distance_bp: int = MAX_TARGET_DISTANCE_BP) -> pd.DataFrame:
    """Return gene-anchor pairs with each gene's `symbol`, by anchor and distance. Empty without genes or loops."""
    if not (workspace.has_part("genes") and workspace.has_part("anchors")):
        return pd.DataFrame({"gene": 0, "anchor": 0, "distance": 0, "symbol": ""}, index=[])
    genes = workspace.table("genes").assign(tss=get_tss(workspace)["tss"])
    anchors = workspace.table("anchors")
    pairs = find_gene_partners(genes, anchors, workspace.table("anchors", "edges"), max_distance_bp)
    pairs = pairs.sort_values(["anchor", "distance"], key=abs, ignore_index=True)
    return pairs.assign(symbol=genes["symbol"].array[pairs["gene"].to_numpy()])


def format_target_symbols(workspace: Workspace) -> pd.Series:
    """Return, per anchor, its target genes' symbols joined by `GENE_SEPARATOR`."""
    pairs = pa.Table.from_pandas(find_anchor_targets(workspace)[["anchor", "symbol"]])
    grouped = pairs.group_by("anchor", use_threads=False).aggregate([("symbol", "list")])
    joined_symbols = pc.binary_join(grouped["symbol_list"].cast(pa.list_(pa.string())), GENE_SEPARATOR)
    names = pd.Series(joined_symbols, grouped["anchor"].to_numpy(), dtype="str")
    return names.reindex(workspace.table("anchors").index, fill_value="")


def list_target_names(workspace: Workspace, anchor_ids: np.ndarray) -> list[list[tuple[str, str]]]:
    """Return the (symbol, unique name) of each target gene, for each of `anchor_ids`."""
    pairs = find_anchor_targets(workspace)
    pairs = pairs[pairs["anchor"].isin(anchor_ids)]
    names: defaultdict[int, list[tuple[str, str]]] = defaultdict(list)
    for anchor_id, gene_index, symbol in zip(
        *(pairs[key].tolist() for key in ("anchor", "gene", "symbol")), strict=True
    ):
        names[anchor_id].append((symbol, get_gene_index(workspace).get_unique_name(gene_index)))
    return [names[anchor_id] for anchor_id in anchor_ids.tolist()]


def get_target_genes(workspace: Workspace, anchor: int, max_distance_bp: int = MAX_TARGET_DISTANCE_BP) -> pd.DataFrame:
    """One anchor's targets, nearest first: name, gene_type, distance (positive downstream), expression."""
    pairs = find_anchor_targets(workspace, max_distance_bp)
    index = get_gene_index(workspace)
    genes = get_gene_table(workspace)
    pairs = pairs[pairs["anchor"] == anchor]
    target_table = genes.iloc[pairs["gene"]][["gene_type", "expression"]]
    return target_table.assign(
        name=[index.get_unique_name(row_index) for row_index in pairs["gene"]],
        distance=compute_stranded_distances(workspace, pairs),
    )


def compute_stranded_distances(workspace: Workspace, pairs: pd.DataFrame) -> np.ndarray:
    """Return the `distance` of rows of `find_anchor_targets`, made positive downstream of the gene's TSS."""
    is_reverse = (workspace.table("genes")["strand"].iloc[pairs["gene"]] == "-").to_numpy()
    return pairs["distance"].to_numpy() * np.where(is_reverse, -1, 1)
