"""The app shell (menu, study switcher, search box and theme switch) and the router."""

from typing import Any
from urllib.parse import parse_qsl

import dash
import dash_ag_grid
import dash_mantine_components as dmc
import flask
from dash import Input, Output, callback, clientside_callback, dcc, html

from components.blocks import build_badge, build_empty_state, build_icon, render_errors_inline
from components.context import get_current_study_key, get_current_workspace, get_pinned_study_key, get_served_workspaces
from components.jobs import build_jobs_indicator
from components.links import build_asset_url, build_gene_url, build_page_url
from components.theme import MANTINE_THEME
from core.runtime.errors import LoopscopeError
from core.workspace.gene_search import describe_shared_symbol, list_search_suggestions

blueprint = flask.Blueprint("shell", __name__)

# In menu order. Pages that are not listed here are reachable only through links.
_MENU_PATHS = ("/", "/gene", "/links", "/variants", "/differences", "/browser", "/silencers", "/embeddings",
               "/evidence", "/models", "/data")  # fmt: skip


def build_app_shell() -> dmc.MantineProvider:
    """Build the app's layout. `assets/shell.js` writes the current URL to the `address` store."""
    header = html.Header(
        [
            html.Span("Loopscope", className="wordmark"),
            html.Div(id="study", className="study"),
            html.Div(className="search", role="search"),
            build_jobs_indicator(),
            html.Button(build_icon("theme"), id="theme", title="Switch between light and dark"),
        ],
        className="header",
    )
    stores = [dcc.Store(id=name) for name in ("address", "go-to", "toast", "shown")]
    # AG Grid removes its style sheets with the last grid, and adding them again costs each page about 30 ms.
    style_holder = html.Div(dash_ag_grid.AgGrid(columnDefs=[], rowData=[]), hidden=True)
    frame = [html.Nav(id="menu"), header, html.Main(id="page"), style_holder, *stores]
    return dmc.MantineProvider(frame, theme=MANTINE_THEME, defaultColorScheme="auto")


def _build_navigation_menu(pages: dict[str, Any], path: str) -> list[html.A]:
    entries = [
        html.A(
            [build_icon(page["path"].strip("/") or "overview"), page["name"]],
            href=build_page_url(page["path"]),
            className="current" if page["path"] == path else None,
        )
        for page in (pages[menu_path] for menu_path in _MENU_PATHS if menu_path in pages)
    ]
    logo = html.Img(src=build_asset_url("icons/logo.svg"), alt="Loopscope")
    return [html.A(logo, href=build_page_url("/"), className="logo", tabIndex="-1"), *entries]


def _build_study_label(key: str) -> list[Any]:
    study = get_served_workspaces()[key].study
    is_shared_name = sum(other.study.name == study.name for other in get_served_workspaces().values()) > 1
    return [
        html.B(study.name, title=study.name),
        build_badge(key) if is_shared_name else None,
        build_badge(study.assembly) if study.assembly not in (None, "simulated") else None,
        build_badge("simulated", "#e69f00") if study.simulated else None,
    ]


def _build_study_switcher(path: str, query: dict[str, str]) -> Any:
    """Build the current study's label, as a dropdown if the server has any other study."""
    try:
        current_key = get_current_study_key()
    except LoopscopeError:
        current_key = None
    study_label = _build_study_label(current_key) if current_key else [html.B("No study")]
    if get_served_workspaces().keys() <= {current_key}:
        return study_label
    study_links = [
        html.A(_build_study_label(key), href=build_page_url(path, study=key, gene=query.get("gene")))
        for key in get_served_workspaces()
    ]
    summary = html.Summary([*study_label, build_icon("down")], title="Switch study")
    return html.Details([summary, html.Div(study_links, className="menu")])


@callback(
    Output("page", "children"),
    Output("menu", "children"),
    Output("study", "children"),
    Output("shown", "data"),
    Input("address", "data"),
    prevent_initial_call=True,
)
def _render_route(location: dict[str, Any]) -> tuple[Any, ...]:
    path = location["path"].rstrip("/") or "/"
    query = dict(parse_qsl(location["query"]))
    query.pop("study", None)
    pages = {page["path"]: page for page in dash.page_registry.values()}
    if page := pages.get(path):
        page_name, body = page["name"], render_errors_inline(page["layout"])(**query)
    else:
        page_name, body = "Not found", build_empty_state("There is no such page", "Choose one from the menu.")
    title = " · ".join(filter(None, [query.get("gene"), page_name, "Loopscope"]))
    # A new React key remounts the page on each visit. Gene pages share one key, which renders a third faster.
    page_container = html.Div(body, key=path if path == "/gene" and "gene" in query else str(location["visit"]))
    return (
        page_container,
        _build_navigation_menu(pages, path),
        _build_study_switcher(path, query),
        location | {"title": title, "study": get_pinned_study_key()},
    )


for _store, _action in {"go-to": "go", "toast": "toast", "shown": "shown"}.items():
    clientside_callback(f"data => {{ loopscope.{_action}(data); }}", Input(_store, "data"), prevent_initial_call=True)


@blueprint.get("/api/search")
def _handle_search() -> flask.Response:
    """Return search suggestions. Loci link to the browser. Genes link to the Gene page, unless the request comes
    from the browser or the Differences page, whose state the links then keep.
    """
    page = flask.request.args.get("page")
    page_query = dict(parse_qsl(flask.request.args.get("query", ""))) if page in ("/browser", "/differences") else {}
    page_query.pop("lasso", None)

    def build_hit_url(locus: str, gene: str | None) -> str:
        if gene and page == "/differences":
            return build_page_url("/differences", versus=page_query.get("versus"), gene=gene)
        if gene and page != "/browser":
            return build_gene_url(gene)
        destination = {"gene": gene, "locus": None} if gene else {"locus": locus}
        return build_page_url("/browser", **{**page_query, "highlight": None, **destination})

    search_text = flask.request.args.get("text", "")
    try:
        workspace = get_current_workspace()
        hits = list_search_suggestions(workspace, search_text)
    except LoopscopeError as error:
        return flask.jsonify(error=str(error))
    return flask.jsonify(
        hits=[vars(hit) | {"href": build_hit_url(hit.name, hit.gene)} for hit in hits],
        ambiguity=describe_shared_symbol(workspace, search_text),
    )
