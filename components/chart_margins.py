"""Estimates of the margins that a Plotly chart's labels need.

Plotly draws a chart a second time when a label does not fit its initial margins. An estimate that is too small
costs only that time.
"""

from typing import Any

from components.svg import estimate_text_width
from components.theme import TEMPLATE

_TITLE_PIXELS = 28
_NUMERIC_TICK_WIDTH = 25
_TICK_HEIGHT = 26
_TICK_PADDING = 17
_LEGEND_ROW_PIXELS = 34
_LEGEND_SYMBOL_WIDTH = 70
_COLOUR_BAR_WIDTH = 90


def estimate_margins(figure: dict[str, Any]) -> dict[str, float]:
    """Return `layout.margin` for the Plotly JSON `figure`. The margins that it sets are kept."""
    layout = figure["layout"]
    traces = figure["data"]
    y_axis = layout.get("yaxis", {})
    categories = _list_strings(y_axis.get("ticktext")) or [
        label for trace in traces for label in _list_strings(trace.get("y"))
    ]
    tick_width = max(map(_measure_longest_line, categories), default=_NUMERIC_TICK_WIDTH)
    margins = TEMPLATE["layout"]["margin"] | {
        "l": _measure_axis(y_axis, tick_width + _TICK_PADDING),
        "b": _measure_axis(layout.get("xaxis", {}), _TICK_HEIGHT),
    }
    legend = TEMPLATE["layout"]["legend"] | layout.get("legend", {})
    names = [trace["name"] for trace in traces if trace.get("name") and trace.get("showlegend", True)]
    if layout.get("showlegend", len(names) > 1):
        if legend["x"] > 1:
            margins["r"] = max(map(_measure_longest_line, names), default=0) + _LEGEND_SYMBOL_WIDTH
        elif not 0 < legend["y"] <= 1:
            margins["t" if legend["y"] > 1 else "b"] += _LEGEND_ROW_PIXELS
    if "coloraxis" in layout or any(map(_has_colour_bar, traces)):
        margins["r"] = _COLOUR_BAR_WIDTH
    return margins | layout.get("margin", {})


def _has_colour_bar(trace: dict[str, Any]) -> bool:
    return "colorbar" in trace or "colorbar" in trace.get("marker", {})


def _list_strings(values: object) -> list[str]:
    return [value for value in values if isinstance(value, str)] if isinstance(values, list) else []


def _measure_longest_line(label: str) -> float:
    return max(map(estimate_text_width, label.split("<br>")))


def _measure_axis(axis: dict[str, Any], tick_pixels: float) -> float:
    if not axis.get("visible", True):
        return _TICK_PADDING
    title_pixels = _TITLE_PIXELS if axis.get("title", {}).get("text") else 0
    return title_pixels + (tick_pixels if axis.get("showticklabels", True) else _TICK_PADDING)
