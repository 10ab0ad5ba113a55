"""Every page, by size of study.

Milliseconds in Chromium from following a link until requests and drawing have ended, for the first visit after the
server starts and for a second, with another gene, anchor or set. Pages are visited in this order, without pause, so
the early ones share the cores with the loading of the models. The genes' links are stored by then, and
the job in which `run` prepares the Evidence page has ended. The first visit to Anchor imports torch, and the first to
Variants scores the links of a second study.
"""

from collections.abc import Iterator
from pathlib import Path
from tempfile import TemporaryDirectory
from urllib.parse import urlencode

import psutil

from benchmarks.served import launch_chromium, run_server
from benchmarks.sizes import (
    STUDIES,
    QuerySample,
    build_timing_table,
    prepare_second_study,
    prepare_workspace,
    use_study_cache,
)
from benchmarks.variant_speed import write_variants
from benchmarks.watch import measure_tree_rss
from components.evidence.waiting import STAGE_LABEL_ID
from core.analysis.embedding.embed import embed
from core.analysis.variants.store import save_variant_set
from core.analysis.variants.variant_sets import load_variant_set
from core.runtime.cache import open_cache
from core.services.evidence_prefetch import prefetch_evidence
from core.workspace.store import Workspace

COLUMNS = ("Page", *STUDIES)
_COUNT_REQUESTS_SCRIPT = """window.pending = 0;
const send = window.fetch;
window.fetch = (...request) => (pending++, send(...request).finally(() => pending--));"""
# A timer delay above 40 ms means that the page was rendering.
_TIME_VISIT_SCRIPT = """async ([address, busy]) => {
  const start = performance.now();
  let [active, tick] = [start, start];
  loopscope.go(address);
  while (tick - active < 400) {
    await new Promise(done => setTimeout(done, 5));
    const now = performance.now();
    if (pending || now - tick > 40 || document.querySelector(busy)) active = now;
    tick = now;
  }
  const problem = document.querySelector('#page .problem');
  if (problem) throw new Error(`${address}: ${problem.textContent}`);
  return active - start;
}"""
_BUSY_SELECTOR = f".visiting, [data-dash-is-loading=true], [aria-busy=true], #{STAGE_LABEL_ID}"


def measure() -> Iterator[list[str]]:
    return build_timing_table("scale_pages", _time_study)


def _time_study(name: str) -> dict[str, str]:
    embed(workspace := prepare_workspace(name))
    second_study = prepare_second_study(workspace)
    visits = [build_page_urls(workspace, pass_index) for pass_index in (0, 1)]
    genes = QuerySample.from_workspace(workspace, seed=3).genes
    for pass_index, urls in enumerate(visits):
        with TemporaryDirectory() as directory:
            path = write_variants(workspace, Path(directory) / "variants.vcf", 1000 + 20 * pass_index)
            list_name = save_variant_set(workspace, load_variant_set(workspace, path))
        urls["Variants, 1,000"] = f"/variants?{urlencode({'variants': list_name})}"
        urls["Differences"] = "/differences"
        urls["Differences, a gene"] = f"/differences?gene={genes[pass_index]}"
    with use_study_cache(name):
        open_cache("evidence").clear()  # otherwise a rerun would hit the cache
        prefetch_evidence(workspace)
        with run_server("-w", workspace.path, "-w", second_study.path) as base_url:
            times, peak_bytes = time_visits(base_url, visits)
    cells = {label: "; ".join(f"{ms:,.0f}" for ms in visit_times) for label, visit_times in times.items()}
    return cells | {"The server's GB, at most, after a page": f"{peak_bytes / 1e9:.1f}"}


def time_visits(base_url: str, visits: list[dict[str, str]]) -> tuple[dict[str, list[float]], int]:
    """Return each page's milliseconds in each pass of `visits`, and the peak bytes of this process's server."""
    times: dict[str, list[float]] = {}
    with launch_chromium() as browser:
        server = next(child for child in psutil.Process().children() if "serve" in child.cmdline())
        page = browser.new_page(viewport={"width": 1280, "height": 720})
        peak_bytes = 0
        page.add_init_script(_COUNT_REQUESTS_SCRIPT)
        page.goto(f"{base_url}/data")
        page.wait_for_selector("#page h1")
        for urls in visits:
            for label, url in urls.items():
                times.setdefault(label, []).append(page.evaluate(_TIME_VISIT_SCRIPT, [url, _BUSY_SELECTOR]))
                peak_bytes = max(peak_bytes, measure_tree_rss(server))
    return times, peak_bytes


def build_page_urls(workspace: Workspace, pass_index: int) -> dict[str, str]:
    sample = QuerySample.from_workspace(workspace, seed=2)
    genes = sample.genes[pass_index::2]
    anchor = sample.anchors[pass_index]
    pages = {
        "Overview": "/",
        "Gene": f"/gene?gene={genes[0]}",
        "Links, 20 genes": f"/links?genes={','.join(genes[:20])}",
        "Browser, a gene": f"/browser?gene={genes[1]}",
        "Browser, a chromosome": f"/browser?locus=chr{pass_index + 1}",
        "Embeddings": "/embeddings",
        "Models": "/models",
        "Data": "/data?tab=report",
    }
    if not workspace.has_part("elements"):
        return pages
    evidence = f"/evidence?set={('silencer', 'calls')[pass_index]}&other=enhancer"
    views = {"APA": "apa", "motifs": "motifs", "states": "states", "overlap": "overlap"}
    views |= {"expression": "expression", "CRISPR": "crispr"}
    pages |= {"Silencers": "/silencers", "Anchor": f"/anchor?locus={anchor.label}"}
    return pages | {f"Evidence, {name}": f"{evidence}&view={view}" for name, view in views.items()}
