"""The catalogue of public studies."""

from typing import Any

import dash_mantine_components as dmc
from dash import html

from components.blocks import build_badge, build_card, build_notice, build_toolbar
from components.links import build_page_url
from components.table import build_html_table
from core.preprocessing.catalogue import (
    CatalogueEntry,
    RemoteFile,
    format_file_size,
    get_catalogue_entry,
    load_catalogue,
)
from core.runtime.read_only import is_read_only

EXAMPLE_STUDY_NAME = "k562-example"


def build_example_notice() -> html.Div | None:
    """Build the notice on the demo's Overview page that links to real data. Return None in read-only mode."""
    if is_read_only():
        return None
    example_link = html.A(
        f"Download the K562 example ({format_file_size(get_catalogue_entry(EXAMPLE_STUDY_NAME).size)})",
        href=build_page_url("/data", tab="public"),
    )
    files_link = html.A("use your own files", href=build_page_url("/data", tab="files"))
    return build_notice("Ready for real data? ", example_link, ", or ", files_link, ".")


def build_catalogue_cards() -> html.Div:
    return html.Div(
        [_build_catalogue_card(catalogue_entry) for catalogue_entry in load_catalogue().values()], className="catalogue"
    )


def _build_catalogue_card(catalogue_entry: CatalogueEntry) -> html.Section:
    if catalogue_entry.size:
        action = _build_fetch_button(catalogue_entry.name, catalogue_entry.size)
    else:
        action = dmc.Button(
            "Show sizes", id={"data": "sizes", "key": catalogue_entry.name}, variant="default", size="xs"
        )
    return build_card(
        [catalogue_entry.study["name"], " ", build_badge(catalogue_entry.study["assembly"])],
        html.P(catalogue_entry.summary),
        html.Div(
            build_toolbar(action, html.Code(f"loopscope fetch {catalogue_entry.name}")),
            id={"data": "offer", "key": catalogue_entry.name},
        ),
        html.P(f"Data: {catalogue_entry.credit}.", className="note"),
    )


def _build_fetch_button(name: str, size_bytes: int) -> dmc.Button:
    label = f"Download {format_file_size(size_bytes)} and train" if size_bytes else "Train"
    return dmc.Button(label, id={"data": "fetch", "key": name}, size="xs")


def build_download_summary(name: str, files: list[RemoteFile]) -> list[Any]:
    """Build the table of `files` and their sizes, with the button that starts the download."""
    table = build_html_table(["File", "Size"], [[file.name, format_file_size(file.size)] for file in files])
    button = _build_fetch_button(name, sum(file.size or 0 for file in files))
    return [html.Div(table, className="sizes", tabIndex="0"), button]
