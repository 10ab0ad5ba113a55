// `dcc.Graph` resizes each new chart, which draws it a second time 100 ms later. Skip that if its size is unchanged.
document.addEventListener(
  "load",
  function wrapResize() {
    const plots = window.Plotly?.Plots;
    if (!plots) return;
    document.removeEventListener("load", wrapResize, true);
    const { resize } = plots;
    plots.resize = async (chart) => {
      const { width, height } = chart._fullLayout ?? {};
      const isUnchanged = Math.abs(chart.clientWidth - width) <= 1 && Math.abs(chart.clientHeight - height) <= 1;
      return isUnchanged ? chart : resize(chart);
    };
  },
  true, // the load event of Plotly's script does not bubble
);
