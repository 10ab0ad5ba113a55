"""The user's files, each with its proposed role, and the form that creates a study from them."""

from pathlib import Path
from typing import Any

import dash_mantine_components as dmc
from dash import dcc, html

from components.blocks import (
    build_badge,
    build_card,
    build_empty_state,
    build_icon,
    build_notice,
    build_select_options,
    build_toolbar,
)
from components.table import build_html_table
from components.theme import ACCENT
from core.io.limits import MAX_UPLOAD_BYTES
from core.preprocessing.catalogue import format_file_size
from core.preprocessing.draft.directory import propose_file_roles
from core.preprocessing.draft.options import FileOption
from core.preprocessing.draft.roles import ROLE_LABELS, UNUSED_ROLE, RoleProposal
from core.preprocessing.draft.storage import find_used_uploads, format_upload_limit_message, get_uploads_directory
from core.runtime.wording import format_count

FILE_TYPE_LABELS = {"chrom_sizes": "sizes", "crispr": "CRISPR"}


def list_available_files(data_directory: Path | None) -> dict[str, RoleProposal]:
    """Return file proposals by client-side key. A key is only looked up in this dict, never opened as a path."""
    roots = {"uploads": get_uploads_directory(), "folder": data_directory}
    existing_roots = {name: root for name, root in roots.items() if root and root.is_dir()}
    files = {}
    for file in propose_file_roles(list(existing_roots.values()), confined=True, used_files=find_used_uploads()):
        name, root = next((name, root) for name, root in existing_roots.items() if file.path.is_relative_to(root))
        files[f"{name}/{file.path.relative_to(root).as_posix()}"] = file
    return files


def build_drop_zone(data_directory: Path | None) -> html.Button:
    """Build the upload target. assets/data.js uploads the files that are dropped or selected."""
    large_file_hint = (
        f"Files in {data_directory} are listed too."
        if data_directory
        else ("For larger ones, start Loopscope with --data and their folder.")
    )
    limit_attributes: dict[str, Any] = {
        "data-limit": MAX_UPLOAD_BYTES,
        "data-too-large": format_upload_limit_message("{}"),
    }
    text = [
        html.B("Drop files here, or choose them", id="data-drop-status"),
        html.Span(f"Up to {format_file_size(MAX_UPLOAD_BYTES)} each. {large_file_hint}"),
    ]
    return html.Button([build_icon("plus"), html.Div(text)], id="data-drop", className="drop-zone", **limit_attributes)


def build_file_list(files: dict[str, RoleProposal]) -> Any:
    if not files:
        return build_empty_state(
            "No files yet",
            "To find a gene's enhancers, add genes (GTF) and ATAC-seq, DNase-seq or H3K27ac, as a bigWig or peaks. "
            "Expression, more marks, and loops or a Hi-C matrix are optional.",
        )
    head = html.Tr([html.Th(name) for name in ("File", "Read as", "Role", "Mark or sample", "Setting", "")])
    sorted_files = sorted(files.items(), key=lambda item: list(ROLE_LABELS).index(item[1].role))
    rows = html.Tbody([_build_file_row(key, file) for key, file in sorted_files])
    return html.Table([html.Thead(head), rows], className="data-table")


def _build_file_row(key: str, file: RoleProposal) -> html.Tr:
    label = key.partition("/")[2].removeprefix(".") or file.path.name
    size = format_file_size(file.path.stat().st_size) if file.kind and file.path.is_file() else ""
    name_cell = html.Td([html.B(label), " ", html.Small(size), html.Div(file.note, className="note")])
    if not file.kind:
        return html.Tr([name_cell, html.Td(build_badge("not read"), colSpan=5)])

    def build_control_props(control_type: str, description: str) -> dict[str, Any]:
        return {"id": {"data": control_type, "key": key}, "size": "xs", "aria-label": f"{description} of {label}"}

    # Persist the user's selections when an upload re-renders the list.
    persistence_props: dict[str, Any] = {"persistence": True, "persistence_type": "memory"}
    role_options = build_select_options({role: ROLE_LABELS[role] for role in _list_valid_roles(file)})
    role = dmc.Select(
        data=role_options,
        value=file.role,
        allowDeselect=False,
        **build_control_props("role", "Role"),
        **persistence_props,
    )
    if len(file.columns) > 1:
        sample_props = build_control_props("name", "Sample") | persistence_props
        name_control = dmc.Select(
            data=list(file.columns), value=None, searchable=True, placeholder="Choose a sample", **sample_props
        )
    else:
        has_name = file.kind in ("signal", "peaks", "regions")
        visibility_props = {"style": None if has_name and file.role in ("track", "states") else {"display": "none"}}
        name_control = dmc.TextInput(
            value=file.name if has_name else "",
            **build_control_props("name", "Mark"),
            **visibility_props,
            **persistence_props,
        )
    option_control = (
        None
        if file.option is None
        else dmc.Select(
            data=list(file.option.choices),
            value=None,
            clearable=True,
            miw=170,
            placeholder=_format_option_prompt(file.option),
            **build_control_props("option", file.option.key.replace("_", " ").capitalize()),
            **persistence_props,
        )
    )
    preview_button = dmc.Button("First rows", variant="subtle", **build_control_props("show", "First rows"))
    type_badge = build_badge(FILE_TYPE_LABELS.get(file.kind, file.kind), ACCENT)
    return html.Tr(
        [name_cell, *(html.Td(cell) for cell in (type_badge, role, name_control, option_control, preview_button))]
    )


def _format_option_prompt(option: FileOption) -> str:
    label = option.key.replace("_", " ")
    return f"Choose the {label}" if option.is_required else f"{label.capitalize()}: as in the file"


def _list_valid_roles(file: RoleProposal) -> list[str]:
    region_roles = ["track", "silencer", "non-silencer", "enhancer", "promoter", "states", "blacklist", "genes"]
    region_roles += ["candidates", "tss"]
    roles_by_file_type = {
        "signal": ["track"],
        "peaks": region_roles,
        "regions": region_roles,
        "genes": ["genes", "promoter"],
        "sequence": ["genome"],
        "split": [],
        "expression": ["expression", "chrom_sizes", "tss"],
        "chrom_sizes": ["chrom_sizes", "expression"],
    }
    return [*roles_by_file_type.get(str(file.kind), [str(file.kind)]), UNUSED_ROLE]


def build_study_form(data_directory: Path | None) -> html.Section:
    default_name = data_directory.name if data_directory else ""
    controls = build_toolbar(
        dmc.TextInput(
            id="data-name", label="Study name", value=default_name, placeholder="Such as the cell type", w=260
        ),
        dmc.TextInput(id="data-assembly", label="Assembly", placeholder="Told from the files", w=180),
        dmc.Button("Build and train", id="data-build"),
        dmc.Button("Set every file to “not used”", id="data-none", variant="subtle", size="xs", ml="auto"),
    )
    footer = html.Div([html.Div(id="data-problem"), controls], className="stack data-footer")
    clear_button = dmc.Button("Remove uploads…", id="data-clear", variant="subtle", size="xs")
    return build_card(
        "Make a study from your files",
        html.Div(
            [build_drop_zone(data_directory), html.Div(id="data-files"), footer],
            className="stack",
        ),
        dcc.Store(id="data-uploaded"),
        dmc.Modal(id="data-preview", size="auto", title="First rows, as read", centered=True),
        note="Check each file's role and mark, then build. Tracks of one name are pooled as replicates.",
        actions=clear_button,
    )


def build_file_preview(name: str, inspection: dict[str, Any]) -> list[Any]:
    """Render a result of `inspect_file`, with 1-based start positions as elsewhere on screen."""

    def format_cell(column: str, value: Any) -> str:
        if isinstance(value, int):
            return f"{value + (column.startswith('start') or column == 'tss'):,}"
        return "–" if value is None else f"{value:g}" if isinstance(value, float) else str(value)

    count_text = "" if inspection["records"] is None else f", {format_count(inspection['records'], 'record')}"
    summary = f"{name}: {inspection['format']}{count_text}."
    if "column" in inspection:
        unit_text = f" ({inspection['unit']})" if inspection.get("unit") else ""
        summary += f" Values are from {inspection['column']}{unit_text}."
    if "chrom" in inspection["first"]:
        summary += " Positions count from 1."
    rows = [[format_cell(*cell) for cell in row.items()] for row in inspection["rows"]]
    return [
        html.P(summary, className="note"),
        build_html_table(list(inspection["rows"][0]), rows) if rows else build_notice("No rows."),
    ]
