"""The best anchors that pass the filters, with their evidence and as inserts for a reporter assay."""

from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import dash_mantine_components as dmc
import numpy as np
from dash import Input, Output, State, callback, dcc, html

from components.blocks import build_after_paint_timer, build_card, show_toast, wrap_with_spinner
from components.context import get_current_workspace
from components.figure_file import format_file_stem
from components.links import add_region_labels, build_page_url, convert_row_to_region, sync_controls_to_url
from components.silencers.filters import FILTER_INPUTS, FILTER_STATES, apply_anchor_filters
from components.silencers.thresholds import format_url_threshold
from components.table import Column, build_summary_card, build_table_card, has_values
from core.analysis.evidence.anchor_evidence import MAX_EVIDENCE_ANCHORS, collect_anchor_evidence
from core.genome.locus import format_length, format_locus
from core.models.silencer.calls import Calls
from core.models.silencer.candidates import SHORTLIST_SPACING_BP, select_shortlist
from core.runtime.errors import LoopscopeError
from core.services.export.description import format_description
from core.services.export.shortlist import build_shortlist, write_fasta

_DEFAULT_SHORTLIST_LENGTH = 10
_COLUMNS = [
    Column("score", "Score", ".3f", width=76),
    Column("evidence", "Mechanism", tooltip="With its enrichment for known silencers", width=110, wrap=True),
    Column("sequence", "Sequence", tooltip="The score of the central 200 bp of DNA alone", width=94),
    Column("loops", "Loops", width=70),
    Column("targets", "Targets (expression)", width=160, wrap=True),
    Column(
        "marks",
        "Highest marks",
        tooltip="As multiples of each track's mean over the genome",
        width=150,
        wrap=True,
    ),
    Column("motifs", "Best motifs", width=110, wrap=True),
    Column("state", "State", tooltip="The chromatin state", width=100, wrap=True),
]


def build_shortlist_controls(initial_length: str) -> list[Any]:
    """Build the length input and the FASTA button. `initial_length` comes from the URL."""
    fasta_button = dmc.Button(
        "Shortlist as FASTA",
        id="silencers-fasta",
        variant="default",
        size="xs",
        display=None if get_current_workspace().has_part("genome") else "none",
    )
    length_input = dmc.NumberInput(
        id="silencers-best",
        value=_parse_shortlist_length(initial_length),
        prefix="Shortlist of ",
        min=1,
        max=MAX_EVIDENCE_ANCHORS,
        allowDecimal=False,
        debounce=400,
        size="xs",
        w=130,
        **{"aria-label": "Length of the shortlist"},
    )
    return [length_input, fasta_button]


def build_shortlist_section() -> html.Div:
    download = dcc.Download(id="silencers-inserts")
    return html.Div(
        [wrap_with_spinner(html.Div(id="silencers-shortlist")), download, build_after_paint_timer("silencers-painted")]
    )


def _parse_shortlist_length(value: Any) -> int:
    digits = str(value)[:9]
    return min(max(int(digits), 1), MAX_EVIDENCE_ANCHORS) if digits.isdecimal() else _DEFAULT_SHORTLIST_LENGTH


def _format_mechanism(mechanism: str, enrichment: float) -> str:
    return mechanism if np.isnan(enrichment) else f"{mechanism} ({enrichment:.1f}×)"


def _select_top_anchors(filters: dict[str, Any], length: Any) -> tuple[Calls, np.ndarray]:
    calls, anchor_indices = apply_anchor_filters(filters, "rank")
    keep_promoters = "promoter" in (filters["classes"] or ())
    return calls, select_shortlist(
        calls.scan, anchor_indices, _parse_shortlist_length(length), keep_promoters=keep_promoters
    )


@callback(
    output=Output("silencers-shortlist", "children"),
    inputs={
        "_": Input("silencers-painted", "data"),
        "filters": FILTER_INPUTS,
        "length": Input("silencers-best", "value"),
    },
    prevent_initial_call=True,
)
def _update_shortlist(_: bool, filters: dict[str, Any], length: Any) -> html.Section:
    try:
        calls, anchor_indices = _select_top_anchors(filters, length)
    except LoopscopeError:  # the anchors table already shows this error
        anchor_indices = np.zeros(0, int)
    if not len(anchor_indices):
        return build_card("Shortlist", note="No candidate outside promoters and the blacklist passes the filters.")
    table = add_region_labels(collect_anchor_evidence(calls, anchor_indices))
    note = (
        f"The {len(table)} best {calls.scan.site_noun}s that pass the filters, at least "
        f"{format_length(SHORTLIST_SPACING_BP)} apart. Blacklisted sites are left out, and so are promoters unless the "
        f"class filter names them. {table['call'].sum()} are called"
    )
    if get_current_workspace().has_part("genome"):
        note += (
            f", and {table['has_sequence'].sum()} have sequence, which the FASTA file gives with a control of the "
            "same length and GC share."
        )
    else:
        note += ", and none has sequence, because the study has no genome."
    table = table if calls.scan.workspace.has_part("anchors") else table.assign(loops=np.nan)
    table = table.assign(
        evidence=list(map(_format_mechanism, table["mechanism"], table["mechanism_enrichment"], strict=True)),
        sequence=["no DNA" if np.isnan(score) else f"{score:.2f}" for score in table["sequence_score"]],
    )
    url_threshold = format_url_threshold(calls)
    region_column = Column(
        "region",
        calls.scan.site_noun.capitalize(),
        link=lambda row: build_page_url(
            "/anchor", locus=format_locus(convert_row_to_region(row)), threshold=url_threshold
        ),
    )
    visible_columns = [region_column, *(column for column in _COLUMNS if has_values(table[column.field]))]
    build_table = build_summary_card if len(table) <= _DEFAULT_SHORTLIST_LENGTH else build_table_card
    return build_table(f"Shortlist {filters['place'] or ''}".strip(), table, visible_columns, note=note)


@callback(
    output=Output("silencers-inserts", "data"),
    inputs={
        "_": Input("silencers-fasta", "n_clicks"),
        "filters": FILTER_STATES,
        "length": State("silencers-best", "value"),
    },
    prevent_initial_call=True,
)
def _handle_fasta_download(_: int, filters: dict[str, Any], length: Any) -> dict[str, Any]:
    workspace = get_current_workspace()
    (calls, anchor_indices) = _select_top_anchors(filters, length)
    if not len(anchor_indices):
        raise LoopscopeError("The shortlist is empty. Loosen the filters.")
    regions = add_region_labels(calls.table.iloc[anchor_indices]).rename(columns={"region": "name"})
    inserts, notes = build_shortlist(workspace, regions, len(anchor_indices), None, 0)
    if notes:
        show_toast(" ".join(notes))
    with TemporaryDirectory() as temporary_directory:
        path = Path(temporary_directory, f"{format_file_stem('Shortlist', workspace.study)}.fa")
        write_fasta(path, inserts, format_description(workspace.study, origin=f"run {calls.run.id}"))
        return dcc.send_file(path)


sync_controls_to_url(best=Input("silencers-best", "value"))
