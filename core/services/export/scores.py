"""Anchors with their silencer scores, as TSV, CSV or BED."""

from pathlib import Path

import pandas as pd

from core.models.silencer.calls import Calls
from core.runtime.atomic import write_text_atomically
from core.services.export.description import add_source_column, format_description
from core.services.export.destination import validate_output_path
from core.services.export.spreadsheet import format_csv
from core.services.export.tracks import format_bed

_SEPARATORS = {".tsv": "\t", ".csv": ","}
SCORE_FILE_SUFFIXES = (*_SEPARATORS, ".bed")


def format_anchor_scores(calls: Calls, anchors: pd.DataFrame, suffix: str) -> str:
    """Format rows of `calls.table` with 0-based coordinates.

    BED has the six standard columns alone, because genome browsers read any further one as the standard's next field.
    """
    study = calls.scan.workspace.study
    description = format_description(study, "silencer scores", f"run {calls.run.id}")
    if suffix == ".bed":
        return format_bed(anchors.assign(name="anchor_" + anchors.index.astype(str)), description)
    columns = anchors[["chrom", "start", "end", "score", "rank", "call", "genes", "label", "blacklisted"]]
    columns = columns.astype({"call": int, "blacklisted": int})
    columns = columns.assign(genes=columns["genes"].str.replace(", ", ",")).rename(columns={"genes": "target_genes"})
    columns = columns.assign(simulated=1) if study.simulated else columns
    columns = columns.join(anchors[["mechanism", "sequence_score"]])
    return format_csv(add_source_column(columns, description), _SEPARATORS[suffix])


def write_scores(calls: Calls, anchors: pd.DataFrame, path: Path) -> None:
    validate_output_path(calls.scan.workspace, path, SCORE_FILE_SUFFIXES)
    write_text_atomically(path, format_anchor_scores(calls, anchors, path.suffix.lower()))
