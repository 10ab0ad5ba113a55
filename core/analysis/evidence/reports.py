"""Evidence analyses of a region set: the shared entry points of pages, commands and the API."""

from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd

from core.analysis.evidence import apa, motifs
from core.analysis.evidence.contact_values import AUTO, ContactValues
from core.analysis.evidence.motif_scanner import DEFAULT_MOTIF_P_VALUE
from core.analysis.evidence.overlap import Overlap, compute_overlap_enrichment
from core.analysis.evidence.region_sets import CALLS_SET_KEY, RegionSet, get_study_anchors, resolve_region_set
from core.analysis.evidence.repression import Repression, compare_expression
from core.analysis.evidence.rich_regions import has_tss_in_regions
from core.analysis.evidence.states import SegmentedAnchors, StateComparison, compare_states, segment_anchors
from core.io.bed import read_bed
from core.io.contacts import ContactMatrix
from core.models.shared.target_genes import find_anchor_targets
from core.models.shared.tss import get_tss
from core.runtime.errors import LoopscopeError
from core.runtime.memoization import memoize
from core.workspace.analysis_records import record_analysis
from core.workspace.anchor_labels import WINDOW_BP
from core.workspace.genes import get_gene_table
from core.workspace.promoters import MAX_TARGET_DISTANCE_BP, find_promoter_anchors
from core.workspace.store import Workspace

Regions = RegionSet | str | Path
"""`calls`, a class of known elements such as `silencer`, or a BED or BEDPE file."""


def motif_enrichment(
    workspace: Workspace,
    regions: Regions = CALLS_SET_KEY,
    *,
    p_value: float = DEFAULT_MOTIF_P_VALUE,
    window_bp: int = WINDOW_BP,
) -> motifs.MotifEnrichment:
    """Test the study's motifs for enrichment in `regions`, against GC-matched anchors outside them."""
    scanner, genome = motifs.open_motif_scanner(workspace, p_value)
    selected_set = coerce_region_set(workspace, regions)
    sites = get_study_anchors(workspace)[selected_set.in_set] if selected_set.has_domains else selected_set.regions
    if sites.empty:
        raise LoopscopeError(f"{selected_set.name} are scanned at their loop anchors, and the study has none there.")
    return motifs.compute_motif_enrichment(
        sites, _get_control_anchors(workspace, selected_set), scanner, genome, window_bp
    )


def chromatin_states(
    workspace: Workspace,
    regions: Regions = CALLS_SET_KEY,
    *,
    states: str | Path | None = None,
    repressive: Sequence[str] = (),
) -> StateComparison:
    """Compare chromatin states in `regions` with other anchors. `states` is a segmentation's name or a BED file."""
    segmentations = workspace.study.states
    states = states or next(iter(segmentations), None)
    if isinstance(states, str) and states in segmentations:
        anchors = _segment_study_anchors(workspace, states, tuple(repressive or segmentations[states].repressive))
    elif states and Path(states).exists():
        table = workspace.genome.normalise_intervals(read_bed(Path(states)), Path(states))[0]
        anchors = segment_anchors(get_study_anchors(workspace), table, repressive)
    else:
        hint = (
            f"It has: {', '.join(segmentations)}."
            if segmentations
            else "Add a [states.NAME] section to the study file."
        )
        name_clause = f" called “{states}”, and there is no such file" if states else ""
        raise LoopscopeError(f"The study has no chromatin states{name_clause}. {hint}")
    selected_set = coerce_region_set(workspace, regions)
    return compare_states(selected_set.regions, selected_set.in_set, anchors)


@memoize(2)
def _segment_study_anchors(workspace: Workspace, name: str, repressive: tuple[str, ...]) -> SegmentedAnchors:
    return segment_anchors(get_study_anchors(workspace), workspace.table(f"states/{name}"), repressive)


def overlap(workspace: Workspace, regions: Regions, other: Regions) -> Overlap:
    """Count the `regions` that overlap `other`, against the anchors outside `regions`."""
    selected_set = coerce_region_set(workspace, regions)
    return compute_overlap_enrichment(
        selected_set.regions, _get_control_anchors(workspace, selected_set), coerce_region_set(workspace, other).regions
    )


def target_expression(workspace: Workspace, regions: Regions = CALLS_SET_KEY) -> Repression:
    """Expression of the genes that loop to the regions, against matched genes that do not."""
    workspace.get_part("expression")
    genes = get_gene_table(workspace)
    anchors = workspace.table("anchors")
    links = find_anchor_targets(workspace)
    selected_set = coerce_region_set(workspace, regions)
    partners = pd.DataFrame(
        {
            "gene_id": genes["gene_id"].array[links["gene"].to_numpy()],
            "in_set": selected_set.in_set[links["anchor"]],
            "promoter": _compute_promoter_mask(workspace)[links["anchor"]],
            "enhancer": (anchors["label"] == "enhancer").to_numpy()[links["anchor"]],
        }
    )
    # A promoter under a domain carries the mark itself, so its gene says nothing about the loops.
    is_excluded = has_tss_in_regions(genes.assign(tss=get_tss(workspace)["tss"]), selected_set.regions)
    is_excluded &= selected_set.has_domains
    result = compare_expression(genes.loc[~is_excluded, ["gene_id", "symbol", "chrom", "expression"]], partners)
    return replace(result, excluded_count=int(genes.loc[is_excluded, "expression"].count()))


def contact_enrichment(
    workspace: Workspace,
    sets: Sequence[Regions] = (CALLS_SET_KEY,),
    *,
    matrix: Path | None = None,
    resolution: int = 10_000,
    norm: str = AUTO,
    expected: bool = False,
) -> list[apa.Aggregate]:
    """APA of each set: a BEDPE's own loops, or else the study's loops from the regions to promoters."""
    contacts = ContactValues(open_contact_matrix(workspace, matrix), resolution, norm, expected)
    loop_lists = []
    for selected_set in (coerce_region_set(workspace, regions) for regions in sets):
        if selected_set.loops is not None:
            loop_lists.append(apa.LoopList(selected_set.name, selected_set.loops))
        else:
            loop_lists.append(
                apa.LoopList(
                    selected_set.name, *_split_promoter_loops(workspace, selected_set.in_set), MAX_TARGET_DISTANCE_BP
                )
            )
    aggregates = apa.aggregate_loop_lists(contacts, loop_lists)
    record_apa(workspace, aggregates, matrix)
    return aggregates


def record_apa(workspace: Workspace, aggregates: Sequence[apa.Aggregate], matrix: Path | None = None) -> None:
    """Record each of `aggregates` that has pairs, for the methods paragraph. `matrix` is None for the study's own."""
    for aggregate in aggregates:
        if aggregate.loops.pairs:
            record_analysis(
                workspace,
                "apa",
                aggregate.name,
                pair_count=int(aggregate.loops.pairs),
                resolution=int(aggregate.resolution),
                unit=aggregate.unit,
                matrix=Path(matrix).name if matrix else "",
                has_matched_control=aggregate.matched is not None,
            )


def open_contact_matrix(workspace: Workspace, path: Path | None = None) -> ContactMatrix:
    """Open the study's contact matrix, or the one at `path`, which must have the same assembly."""
    matrix = ContactMatrix(path or workspace.require_source_file(workspace.get_part("contacts").sources[0]))
    if matrix.has_exact_sizes:
        workspace.genome.validate_sizes(matrix.sizes, matrix.path)
    return matrix


def coerce_region_set(workspace: Workspace, regions: Regions) -> RegionSet:
    return regions if isinstance(regions, RegionSet) else resolve_region_set(workspace, regions)


def _get_control_anchors(workspace: Workspace, selected_set: RegionSet) -> pd.DataFrame:
    return get_study_anchors(workspace)[~selected_set.in_set]


def _compute_promoter_mask(workspace: Workspace) -> np.ndarray:
    """Mask the anchors labelled as promoters or, if there are none, those at a gene's TSS."""
    anchors = workspace.table("anchors")
    promoter_mask = (anchors["label"] == "promoter").to_numpy(copy=True)
    if not promoter_mask.any() and workspace.has_part("genes"):
        promoter_mask[find_promoter_anchors(workspace.table("genes"), anchors)["anchor"]] = True
    return promoter_mask


def _split_promoter_loops(workspace: Workspace, in_set: np.ndarray) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Loops from a promoter to the set's anchors, and those from a promoter to any other anchor."""
    anchors = workspace.table("anchors")[["chrom", "start", "end"]]
    promoter_mask = _compute_promoter_mask(workspace)
    if not promoter_mask.any():
        raise LoopscopeError("No anchor is a promoter. Add `genes`, or `promoter` under [elements], to the study.")
    loop_endpoints = workspace.table("anchors", "edges")[["source", "target"]].to_numpy().T
    set_loop_mask = (in_set[loop_endpoints] & promoter_mask[loop_endpoints[::-1]]).any(axis=0)
    control_loop_mask = promoter_mask[loop_endpoints].any(axis=0) & ~in_set[loop_endpoints].any(axis=0)

    def select_loops(keep_mask: np.ndarray) -> pd.DataFrame:
        sides = (
            anchors.iloc[loop_endpoints[i, keep_mask]].add_suffix(str(i + 1)).reset_index(drop=True) for i in (0, 1)
        )
        return pd.concat(sides, axis=1)

    return select_loops(set_loop_mask), select_loops(control_loop_mask)
