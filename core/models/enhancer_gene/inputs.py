"""Read the model's inputs from a workspace."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pandas as pd

from core.genome.assays import ACCESSIBILITY, CONTROL
from core.io.contacts import ContactMatrix
from core.models.enhancer_gene.contact import read_log_contact, select_resolution
from core.models.enhancer_gene.features import CTCF, LinkInputs
from core.models.enhancer_gene.weights import GeneVariability, load_gene_variability
from core.models.shared.elements import H3K27AC, get_activity_tracks, get_assay_tracks, get_elements
from core.models.shared.tss import get_tss, list_promoter_tracks
from core.runtime.cache import cache_on_disk
from core.runtime.errors import FileError, LoopscopeError
from core.runtime.memoization import memoize
from core.workspace.store import Workspace

_OPTIONAL_PARTS = ("transcript_starts", "tss", "candidates", "blacklist", "expression", "loops", "contacts")


def get_model_tracks(workspace: Workspace) -> dict[str, str]:
    """Map the labels of `LinkInputs.tracks` to the names of the tracks that the shipped weights read."""
    tracks = {
        assay if assay == ACCESSIBILITY else H3K27AC: name for assay, name in get_activity_tracks(workspace).items()
    }
    if ctcf_track := get_assay_tracks(workspace).get(CTCF):
        tracks[CTCF] = ctcf_track
    return tracks


def list_extra_tracks(workspace: Workspace) -> list[str]:
    """List the other tracks, except controls, which only weights fitted to this study read."""
    study, model_tracks = workspace.study, get_model_tracks(workspace).values()
    return [name for name in study.tracks if name not in model_tracks and study.get_assay(name) != CONTROL]


def list_input_parts(workspace: Workspace, extra_tracks: Sequence[str] = ()) -> list[str]:
    """List every workspace part that `load_inputs` reads."""
    names = [*get_model_tracks(workspace).values(), *list_promoter_tracks(workspace), *extra_tracks]
    parts = ["genes", *_OPTIONAL_PARTS, *(f"{prefix}/{name}" for prefix in ("tracks", "summits") for name in names)]
    return [part for part in dict.fromkeys(parts) if workspace.has_part(part)]


@memoize(4)
@cache_on_disk
def get_model_genes(workspace: Workspace) -> pd.DataFrame:
    """Return `annotate_genes` with the shipped variability."""
    return annotate_genes(workspace, load_gene_variability())


def annotate_genes(workspace: Workspace, variability: GeneVariability) -> pd.DataFrame:
    """Return the genes table with the columns of `LinkInputs.genes`. Its `tss` is still the annotation's."""
    genes = workspace.table("genes")
    expression = pd.Series(np.nan, genes.index)
    if workspace.has_part("expression"):
        expression = genes["gene_id"].map(workspace.table("expression").set_index("gene_id")["value"])
    return genes.assign(
        is_coding=find_coding_genes(genes),
        expression=expression,
        variability=variability.look_up_genes(genes),
    )


def find_coding_genes(genes: pd.DataFrame) -> pd.Series:
    """Return whether each gene is protein-coding. In an annotation with no such gene, all count as coding."""
    is_coding = genes["gene_type"] == "protein_coding"
    return is_coding | (not is_coding.any())


def load_inputs(
    workspace: Workspace,
    extra_tracks: Sequence[str] = (),
    *,
    elements: pd.DataFrame | None = None,
    tss: pd.DataFrame | None = None,
    use_expression: bool = True,
) -> LinkInputs:
    """Return the study's inputs. `elements` and `tss` replace those of `get_elements` and `get_tss`."""
    genes = get_model_genes(workspace).assign(**dict(get_tss(workspace).items()))
    if tss is not None:
        genes = genes.assign(**dict(tss.items()))
    inputs = LinkInputs(
        sizes=workspace.genome.sizes,
        elements=get_elements(workspace) if elements is None else elements,
        genes=genes if use_expression else genes.assign(expression=np.nan),
        tracks={label: workspace.open_track(name) for label, name in get_model_tracks(workspace).items()},
        extra_tracks={get_extra_label(name): workspace.open_track(name) for name in extra_tracks},
        loops=workspace.table("loops") if workspace.has_part("loops") else None,
    )
    if inputs.elements.empty:
        raise LoopscopeError(
            "The study has no element: the activity track has no peak outside the blacklist. Check both files, "
            "or name a peak file as `candidates`."
        )
    return replace(inputs, log_contact=_load_log_contact(workspace, inputs))


def can_read_matrix(workspace: Workspace) -> bool:
    """Return whether the study has a contact matrix, and its file has neither moved nor changed since the build."""
    if not workspace.has_part("contacts"):
        return False
    try:
        workspace.require_source_file(workspace.study.get_files()["contacts"])
    except FileError:
        return False
    return True


def get_extra_label(track_name: str) -> str:
    """Return a label for `LinkInputs.extra_tracks` that no assay has."""
    return f"track {track_name}"


def _load_log_contact(workspace: Workspace, inputs: LinkInputs) -> np.ndarray | None:
    if not can_read_matrix(workspace):
        return None
    report = workspace.get_part("contacts").report
    if (resolution := select_resolution(report.details["resolutions"])) is None:
        return None
    matrix = ContactMatrix(workspace.study.get_files()["contacts"])
    return read_log_contact(matrix, resolution, report.chroms, inputs.build_layout(), inputs.elements, inputs.genes)
