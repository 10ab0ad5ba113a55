"""A sortable, filterable table whose cells may link to other pages."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any

import dash_ag_grid
import pandas as pd
from dash import MATCH, Input, Output, callback, ctx, html, set_props

from components.blocks import build_card
from components.downloads import Downloadable, build_download_menu, download_cache
from components.table_query import query_rows

MAX_CLIENT_ROWS = 1000
_BLOCK_ROWS = 100
_ROW_PIXELS = 34
_HEADER_PIXELS = 38


@dataclass(frozen=True)
class Column:
    """A table column. `format` is a d3 format such as ",d", ".2f", "+.3f" or ".1%"; `tooltip` describes the header.

    `format` may instead be a function of a number, for a value that must read as it does in captions and tooltips.
    `link` takes a row as a dict and returns a URL from `components.links`, or None. `bar` draws a bar of that
    colour behind values, which should lie between 0 and 1. `wrap` wraps long text.
    """

    field: str
    header: str
    format: str | Callable[[float], str] | None = None
    link: Callable[[dict[Any, Any]], str | None] | None = None
    tooltip: str | None = None
    width: int | None = None
    bar: str | None = None
    wrap: bool = False

    def format_cell(self, value: Any) -> str:
        """Format `value` as the grid does. The d3 formats in use are also Python's, but for the minus sign."""
        if pd.isna(value):
            return ""
        if callable(self.format):
            return self.format(value)
        return format(value, self.format).replace("-", "−") if self.format else str(value)


@dataclass(frozen=True)
class _ServerTable(Downloadable):
    """A table in the download cache, with the `rows` and `columns` that its grid shows."""

    rows: pd.DataFrame = field(default_factory=pd.DataFrame)
    columns: Sequence[Column] = ()


def has_values(values: pd.Series) -> bool:
    """Return whether `values` has any entry that is neither missing nor an empty string."""
    return bool(values.dropna().ne("").any())


def build_number_format(d3_format: str) -> dict[str, Any]:
    """Return the AG Grid column options that right-align numbers and format them with `d3_format`."""
    formatter = f"params.value == null ? '' : d3.format('{d3_format}')(params.value)"
    return {"type": "rightAligned", "valueFormatter": {"function": formatter}}


def _build_column_definition(column: Column, frame: pd.DataFrame) -> dict[str, Any]:
    values = frame[column.field]
    is_numeric = values.dtype.kind in "iuf"
    definition: dict[str, Any] = {
        "field": column.field,
        "headerName": column.header,
        "headerTooltip": column.tooltip,
        "filter": "agNumberColumnFilter" if is_numeric else "agTextColumnFilter",
        "cellDataType": False,
        "cellRenderer": "Cell",
        "cellRendererParams": {"bar": column.bar},
    }
    if callable(column.format):
        definition["type"] = "rightAligned"
    elif is_numeric:
        definition |= build_number_format(column.format or (".3~g" if values.dtype.kind == "f" else ",d"))
    if column.wrap:
        definition |= {"wrapText": True, "autoHeight": True}
    # Wide enough for the longest cell, and for the header on two lines beside its filter button.
    cell_format = "{:+,.3f}" if values.dtype.kind == "f" else "{:,}" if is_numeric else "{}"
    max_cell_length = max((len(cell_format.format(cell)) for cell in values.dropna().tolist()), default=0)
    header_length = max([len(column.header) * 0.55, *map(len, column.header.split())])
    width = column.width or min(
        max(7.6 * max_cell_length + 28 + (40 if column.bar else 0), 6.6 * header_length + 44), 320
    )
    return definition | {"minWidth": round(width), "flex": round(width)}


def _build_row_data(
    frame: pd.DataFrame, columns: Sequence[Column], extra_fields: Sequence[str] = ()
) -> list[dict[Any, Any]]:
    """Return the rows with the fields of `columns`, their links and text, and `extra_fields`."""
    records = frame.to_dict("records")
    fields = [*(column.field for column in columns), *extra_fields]
    rows = [{name: record[name] for name in fields} for record in records]
    for column in columns:
        if column.link:
            for row, record in zip(rows, records, strict=True):
                row[f"{column.field} link"] = column.link(record)
        if callable(column.format):
            for row in rows:
                row[f"{column.field} text"] = column.format_cell(row[column.field])
    return rows


def build_table_card(
    title: str,
    frame: pd.DataFrame,
    columns: Sequence[Column],
    id: Any = None,
    *,
    note: Any = None,
    controls: Any = None,
    row_id: str | None = None,
    visible_row_count: int = 10,
    selection_mode: str | None = None,
    selected_ids: Sequence[str] | None = None,
    csv_columns: Sequence[str] | None = None,
) -> html.Section:
    """Build a card that shows `frame`, `visible_row_count` rows at a time. Filters, sorting and the CSV cover all rows.

    `id` is the grid's id. With `selection_mode` ("singleRow" or "multiRow") its `selectedRows` can be read,
    and set to `{"ids": [...]}` with string values of the `row_id` column. `selected_ids` is the initial
    selection. Without an `id`, a frame of over MAX_CLIENT_ROWS stays on the server, which filters and sorts it.
    `csv_columns` keeps display columns out of the download.
    """
    is_scrollable = len(frame) > visible_row_count
    options: dict[str, Any] = {
        "rowHeight": _ROW_PIXELS,
        "headerHeight": _HEADER_PIXELS,
        "suppressFieldDotNotation": True,
        "enableCellTextSelection": True,
        "animateRows": False,
        "rowBuffer": 2,
        "tooltipShowDelay": 300,
        "domLayout": "normal" if is_scrollable else "autoHeight",
        "localeText": {"noRowsToShow": "Nothing to list"},
    }
    if selection_mode:
        has_checkboxes = selection_mode == "multiRow"
        options["rowSelection"] = {"mode": selection_mode, "checkboxes": has_checkboxes, "enableClickSelection": True}
    item = _ServerTable(title, "", frame[list(csv_columns or frame)], rows=frame, columns=columns)
    footer = html.P(f"{len(frame):,} rows. Scroll for more.", className="note") if is_scrollable else None
    row_source: dict[str, Any]
    if id:  # callbacks may read any column of its rows
        row_source = {"rowData": _build_row_data(frame, columns, list(frame)), "id": id}
    elif len(frame) <= MAX_CLIENT_ROWS:
        row_source = {"rowData": _build_row_data(frame, columns, [row_id] if row_id else [])}
    else:
        token = download_cache.put(item)
        row_source = {"rowModelType": "infinite", "id": {"server-table": token}}
        options |= {"cacheBlockSize": _BLOCK_ROWS, "maxBlocksInCache": 20, "maxConcurrentDatasourceRequests": 1}
        footer = html.P(f"{len(frame):,} rows. Scroll for more.", id={"server-table-count": token}, className="note")
    grid = dash_ag_grid.AgGrid(
        columnDefs=[_build_column_definition(column, frame.head(MAX_CLIENT_ROWS)) for column in columns],
        defaultColDef={"wrapHeaderText": True},
        dashGridOptions=options,
        style={"height": _ROW_PIXELS * visible_row_count + _HEADER_PIXELS + 1 if is_scrollable else None},
        className="table",
        **row_source,
        **({} if selected_ids is None else {"selectedRows": {"ids": list(selected_ids)}}),
        **({"getRowId": f"'' + params.data[{row_id!r}]"} if row_id else {}),
    )
    # Another React key mounts a new grid, so that no filter or sort order passes to a table about something else.
    keyed_grid = html.Div(grid, key=f"{title} {row_source.get('id')}")
    return build_card(title, keyed_grid, footer, note=note, actions=[controls, build_download_menu(item)])


def build_html_table(
    header: Sequence[Any], rows: Sequence[Sequence[Any]], class_name: str = "data-table"
) -> html.Table:
    """Build a plain table. A cell is any content, or else a ready `html.Th` or `html.Td`."""
    head = html.Tr([cell if isinstance(cell, html.Th) else html.Th(cell) for cell in header])
    body = [html.Tr([cell if isinstance(cell, html.Td) else html.Td(cell) for cell in row]) for row in rows]
    return html.Table([html.Thead(head), html.Tbody(body)], className=class_name)


def build_summary_card(title: str, frame: pd.DataFrame, columns: Sequence[Column], *, note: Any = None) -> html.Section:
    """Build a card for a few rows that need no sorting or bars. It mounts 100 to 200 ms faster than a grid."""

    def get_alignment(column: Column) -> str | None:
        return "number" if frame[column.field].dtype.kind in "iuf" else None

    def build_cell(column: Column, row: dict[Any, Any]) -> html.Td:
        text = column.format_cell(row[column.field])
        url = column.link and column.link(row)
        return html.Td(html.A(text, href=url) if url else text, className=get_alignment(column))

    header = [html.Th(column.header, title=column.tooltip, className=get_alignment(column)) for column in columns]
    rows = [[build_cell(column, row) for column in columns] for row in frame.to_dict("records")]
    table = html.Div(build_html_table(header, rows, "summary-table"), style={"overflowX": "auto"})
    return build_card(title, table, note=note, actions=[build_download_menu(Downloadable(title, "", frame))])


@callback(
    Output({"server-table": MATCH}, "getRowsResponse"),
    Input({"server-table": MATCH}, "getRowsRequest"),
    prevent_initial_call=True,
)
def _handle_rows_request(request: dict[str, Any]) -> dict[str, Any]:
    token = ctx.outputs_list["id"]["server-table"]
    table = download_cache.get(token)
    assert isinstance(table, _ServerTable)
    rows = query_rows(table.rows, request.get("filterModel") or {}, request["sortModel"])
    count_text = f"{len(table.data):,} rows. Scroll for more."
    if len(rows) < len(table.data):
        count_text = f"{len(rows):,} of {len(table.data):,} rows pass the filters. The download holds them all."
    set_props({"server-table-count": token}, {"children": count_text})
    block = rows.iloc[request["startRow"] :][:_BLOCK_ROWS]
    return {"rowData": _build_row_data(block, table.columns), "rowCount": len(rows)}
