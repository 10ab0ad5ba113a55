// Fires each timer of `build_after_paint_timer` once, when the page above it is drawn or after TIMEOUT_MS.
(() => {
  const POLL_MS = 40;
  const TIMEOUT_MS = 450;
  const BUSY_SELECTOR = "#page [data-dash-is-loading=true], #page .dash-graph:not(:has(.main-svg))";

  async function fireWhenDrawn(timer) {
    const deadline = performance.now() + TIMEOUT_MS;
    // A chart has no element until Plotly loads.
    const isDrawing = () => performance.now() < deadline && (!window.Plotly || document.querySelector(BUSY_SELECTOR));
    // During a navigation, the response to this page's timer could land in the next page, which has the same ids.
    const isNavigating = () => document.documentElement.classList.contains("visiting");
    do {
      await new Promise((resolve) => setTimeout(resolve, POLL_MS));
      if (!timer.isConnected) return;
    } while (isDrawing() || isNavigating());
    dash_clientside.set_props(timer.dataset.afterPaint, { data: true });
  }

  const seenTimers = new WeakSet();
  new MutationObserver(() => {
    for (const timer of document.querySelectorAll("[data-after-paint]")) {
      if (!seenTimers.has(timer)) fireWhenDrawn(timer);
      seenTimers.add(timer);
    }
  }).observe(document.documentElement, { childList: true, subtree: true });
})();
