"""Choose each gene's TSS among its transcripts' starts."""

from collections.abc import Sequence

import numpy as np
import pandas as pd

from core.genome.assays import ACCESSIBILITY
from core.genome.signal import SignalTrack
from core.models.shared.elements import H3K27AC, get_assay_tracks
from core.models.shared.signals import measure_elements
from core.runtime.cache import cache_on_disk
from core.runtime.memoization import memoize
from core.workspace.store import Workspace

PROMOTER_RADIUS_BP = 500
_AGREEMENT_BP = 200  # transcripts that start this close together support each other
_SIGNAL_PSEUDOCOUNT = 0.05  # in units of the upper quartile of promoter signal
_TAG_WEIGHTS = {"is_mane": 0.7, "is_canonical": 0.35}  # MANE_Select counts as twice the signal


@memoize(4)
@cache_on_disk
def get_tss(workspace: Workspace) -> pd.DataFrame:
    """Return tss and tss_source for each row of the genes table.

    The source is `user` for the study's `tss` key, `signal` where `choose_tss` moved the TSS, and otherwise
    `annotation`. The genes table keeps the gene's 5′ end, which the expression model reads.
    """
    genes = workspace.table("genes")
    tss = genes["tss"].astype(np.int64)
    if workspace.has_part("transcript_starts"):
        tracks = [workspace.open_track(name) for name in list_promoter_tracks(workspace)]
        tss = choose_tss(genes, workspace.table("transcript_starts"), tracks)
    table = pd.DataFrame({"tss": tss, "tss_source": np.where(tss == genes["tss"], "annotation", "signal")})
    if workspace.has_part("tss"):
        user_tss = genes["gene_id"].map(workspace.table("tss").set_index("gene_id")["tss"])
        table["tss"] = user_tss.fillna(tss).astype(np.int64)
        table.loc[user_tss.notna(), "tss_source"] = "user"
    return table


def list_promoter_tracks(workspace: Workspace) -> list[str]:
    tracks = get_assay_tracks(workspace)
    return [tracks[assay] for assay in (ACCESSIBILITY, H3K27AC, "H3K4me3") if assay in tracks]


def choose_tss(genes: pd.DataFrame, starts: pd.DataFrame, tracks: Sequence[SignalTrack]) -> pd.Series:
    """Return the best supported start of each gene, indexed as `genes`.

    `genes` has gene_id, chrom, strand and tss. `starts` has gene_id and tss for each transcript, and may have
    is_mane and is_canonical. The support of a start is the geometric mean of `tracks` within
    `PROMOTER_RADIUS_BP`, times the number of transcripts that start there, times the weight of its tags.
    Ties go to the most upstream start. A gene with no row in `starts` keeps its `tss`.
    """
    gene_indices = pd.Index(genes["gene_id"]).get_indexer(starts["gene_id"])
    starts = starts[gene_indices >= 0]
    gene_indices = gene_indices[gene_indices >= 0]
    position = starts["tss"].to_numpy(np.int64)
    key = (gene_indices.astype(np.int64) << 33) + position
    sorted_keys = np.sort(key)
    support = np.log(
        sorted_keys.searchsorted(key + _AGREEMENT_BP, "right") - sorted_keys.searchsorted(key - _AGREEMENT_BP)
    )
    for tag, weight in _TAG_WEIGHTS.items():
        if tag in starts:
            support += weight * starts[tag].to_numpy(bool)
    windows = pd.DataFrame(
        {
            "chrom": genes["chrom"].array[gene_indices],
            "start": position - PROMOTER_RADIUS_BP,
            "end": position + PROMOTER_RADIUS_BP,
        }
    )
    for track in tracks:
        signal = measure_elements(track, windows)
        if signal.any():
            scale = np.quantile(signal[signal > 0], 0.75)
            support += np.log(signal / scale + _SIGNAL_PSEUDOCOUNT) / len(tracks)
    downstream_position = np.where((genes["strand"] == "-").to_numpy()[gene_indices], -position, position)
    order = np.lexsort((downstream_position, -support.round(4), gene_indices))
    selected_genes, first_indices = np.unique(gene_indices[order], return_index=True)
    tss = genes["tss"].to_numpy(np.int64).copy()
    tss[selected_genes] = position[order[first_indices]]
    return pd.Series(tss, genes.index, name="tss")
