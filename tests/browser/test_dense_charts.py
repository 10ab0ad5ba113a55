"""The canvas of a dense chart, against Plotly's own SVG markers."""

import io

import numpy as np
import pandas as pd
import plotly.graph_objects as go
import pytest
from PIL import Image
from playwright.sync_api import expect
from plotly.io.json import to_json_plotly

from components import chart

_DRAW_CHART = """async figure => {
  const card = loopscope.createElement('div', {className: 'chart', id: 'test-chart'}, document.createElement('div'));
  card.style.cssText = 'position: fixed; inset: 0 auto auto 0; width: 500px; z-index: 999; background: white';
  document.body.append(card);
  await Plotly.newPlot(card.firstChild, JSON.parse(figure));
  await Plotly.relayout(card.firstChild, {'xaxis.range': [-1, 2]});
  await new Promise(done => requestAnimationFrame(() => requestAnimationFrame(done)));
}"""


def capture_chart(page, figure, canvas_count):
    page.evaluate(_DRAW_CHART, to_json_plotly(chart.serialise_chart(chart.Chart("", "", figure, pd.DataFrame()))))
    card = page.locator("#test-chart")
    try:
        expect(card.locator(".points-canvas")).to_have_count(canvas_count)
        return np.asarray(Image.open(io.BytesIO(card.screenshot())).convert("RGB"), float)
    finally:
        card.evaluate("card => card.remove()")


@pytest.mark.parametrize("has_colour_scale", [False, True])
def test_the_canvas_matches_svg_markers_after_a_zoom(page, visit_page, monkeypatch, has_colour_scale):
    visit_page("/data?tab=report")
    page.locator(".js-plotly-plot").first.wait_for()
    x, y, values = np.random.default_rng(0).normal(size=(3, chart.MAX_SVG_MARKERS + 1))
    colour = {"color": values, "colorscale": "Viridis", "cmin": -1, "cmax": 1} if has_colour_scale else {"color": "red"}
    marker = colour | {"size": 9, "opacity": 0.8}
    figure = go.Figure(go.Scatter(x=x, y=y, mode="markers", marker=marker, selectedpoints=np.flatnonzero(y > 0)))
    canvas_pixels = capture_chart(page, figure, canvas_count=1)
    monkeypatch.setattr(chart, "MAX_SVG_MARKERS", len(x))
    svg_pixels = capture_chart(page, figure, canvas_count=0)
    assert np.abs(canvas_pixels - svg_pixels).mean() < 0.15 * (255 - svg_pixels).mean()


def test_charts_follow_the_width_of_their_cards(page, visit_page):
    visit_page("/data?tab=report")
    graph = page.locator(".dash-graph").first
    drawing = graph.locator(".main-svg").first
    drawing.wait_for()
    for width in (60, 300):
        graph.evaluate("(graph, width) => graph.style.width = `${200 + width}px`", width)
        expect(drawing).to_have_attribute("width", str(200 + width))
