"""Layout primitives: page header, cards, stat tiles, and empty, loading and error states."""

import functools
import secrets
from collections.abc import Callable, Mapping
from typing import Any

from dash import dcc, html, set_props

from components.links import build_asset_url
from core.runtime.errors import LoopscopeError


def build_icon(name: str) -> html.Span:
    """Build the icon assets/icons/`name`.svg, in the inherited text colour."""
    return html.Span(className="icon", style={"--icon": f"url({build_asset_url(f'icons/{name}.svg')})"})


def render_inline_code(text: Any) -> Any:
    """Render backtick-delimited spans of `text` as code. Values other than strings are returned unchanged."""
    if not isinstance(text, str) or text.count("`") < 2:
        return text
    return html.Span([html.Code(part) if index % 2 else part for index, part in enumerate(text.split("`"))])


def build_page(title: Any, description: Any, *sections: Any, subtitle: Any = None, actions: Any = None) -> html.Div:
    """Build a page: a header with `title`, `subtitle`, `description` and `actions`, followed by `sections`."""
    heading = html.Div([html.H1(title), html.Span(subtitle) if subtitle else None])
    header_parts = [heading, html.P(description) if description else None, html.Div(actions, className="actions")]
    header = html.Div(header_parts, className="page-head")
    return html.Div([header, *sections], className="stack")


def build_columns(*cells: Any, widths: tuple[float, ...] | None = None) -> html.Div:
    """Lay out `cells` in columns with relative `widths`. They stack vertically on narrow screens."""
    grid_template = " ".join(f"minmax(0, {width}fr)" for width in widths or [1] * len(cells))
    return html.Div(list(cells), className="columns", style={"--columns": grid_template})


def build_stack(*sections: Any) -> html.Div:
    """Lay out `sections` vertically."""
    return html.Div(list(sections), className="stack")


def build_toolbar(*controls: Any) -> html.Div:
    """A wrapping row of controls."""
    return html.Div(list(controls), className="toolbar")


def build_select_options(labels: Mapping[str, str]) -> Any:
    """Convert a value-to-label mapping to Mantine's select option format."""
    return [{"value": value, "label": label} for value, label in labels.items()]


def build_card(title: Any, *body: Any, note: Any = None, actions: Any = None) -> html.Section:
    """Build a titled panel, with `note` below the title and `actions` at the top right."""
    header = html.Div([html.H2(title), html.Div(actions, className="actions")], className="card-head")
    note_paragraph = html.P(render_inline_code(note), className="note") if note else None
    return html.Section([header if title else None, note_paragraph, *body], className="card")


def build_stat_tile(label: str, value: Any, hint: Any = None) -> html.Div:
    """Build a tile for one statistic. Lay out several with `build_stat_row`."""
    parts = {"stat-label": label, "stat-value": value, "stat-hint": hint}
    children = [html.Div(part, className=class_name) for class_name, part in parts.items() if part is not None]
    return html.Div(children, className="stat")


def build_stat_row(*tiles: html.Div) -> html.Div:
    return html.Div(list(tiles), className="stats")


def build_badge(text: str, colour: str | None = None) -> html.Span:
    """A small label, tinted with a colour of `components.theme`."""
    return html.Span(text, className="badge", style={"--tint": colour} if colour else None)


def build_notice(*text: Any, warning: bool = False) -> html.Div:
    """Build a highlighted note, styled as a warning if `warning` is set."""
    return html.Div([*map(render_inline_code, text)], className="notice warning" if warning else "notice", role="note")


def build_empty_state(title: str, next_step: Any, action: Any = None) -> html.Div:
    """Build the placeholder for missing content. `next_step` tells the user how to produce it."""
    return html.Div(
        [build_icon("empty"), html.H2(title), html.P(render_inline_code(next_step)), action], className="empty"
    )


def build_loading_state(title: str, detail: Any) -> html.Div:
    """Build the placeholder for content that is still being computed."""
    return html.Div([html.Div(className="spinner"), html.H2(title), html.P(detail)], className="empty")


def build_error_state(error: Exception | str) -> html.Div:
    """Build the placeholder that shows `error` instead of the content that failed."""
    return html.Div(
        [build_icon("problem"), html.P(render_inline_code(str(error)))], className="empty problem", role="alert"
    )


def wrap_with_spinner(child: html.Div) -> dcc.Loading:
    """Dim `child` under a spinner while a slow callback replaces its children. It needs an id."""
    target_components: Any = {child.to_plotly_json()["props"]["id"]: "children"}
    return dcc.Loading(
        child,
        target_components=target_components,
        delay_show=250,
        overlay_style={"visibility": "visible", "opacity": 0.45},
        custom_spinner=html.Div(className="spinner overlay"),
        parent_className="with-spinner",
    )


def build_after_paint_timer(id: str) -> html.Div:
    """Build a timer whose `data` is set once by `assets/after_paint.js`, when the browser has drawn the page."""
    attributes: dict[str, Any] = {"data-after-paint": id}
    # A new key restarts the timer on pages whose components persist between visits.
    return html.Div(dcc.Store(id=id), key=secrets.token_hex(4), hidden=True, **attributes)


def show_toast(message: str, *, error: bool = False) -> None:
    """Show a transient notification. Call it from a callback."""
    set_props("toast", {"data": {"message": message, "error": error}})


def render_errors_inline(builder: Callable[..., Any]) -> Callable[..., Any]:
    """Decorate a component builder to return an error state when it raises `LoopscopeError`.

    The router already wraps page layouts. An undecorated callback shows the message as a toast.
    """

    @functools.wraps(builder)
    def wrapper(*args: Any, **kwargs: Any) -> Any:
        try:
            return builder(*args, **kwargs)
        except LoopscopeError as error:
            return build_error_state(error)

    return wrapper
