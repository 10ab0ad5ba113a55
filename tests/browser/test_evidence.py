import shutil

import pandas as pd
import pytest
from playwright.sync_api import expect

from core.analysis.evidence.rich_regions import find_h3k27me3_rich_regions
from core.preprocessing.build import build
from core.services import jobs


def select_option(page, control, option):
    page.locator(f"#evidence-{control}").click()
    page.get_by_role("option", name=option, exact=True).click()


def test_each_evidence_tab_shows_results_for_the_calls(page, visit_page, download_card):
    visit_page("/evidence?resolution=5000")
    result = page.locator("#evidence-result")
    expect(result).to_contain_text("Called silencers")
    expect(result).to_contain_text("above shifted pairs")
    assert "Control: other promoter loops" in download_card("balanced) at 5 kb", "svg").read_text()
    select_option(page, "resolution", "10 kb")
    expect(result).to_contain_text("balanced) at 10 kb")
    select_option(page, "values", "Raw counts")
    expect(result).to_contain_text("Aggregate contacts at 10 kb")

    page.get_by_role("tab", name="Motifs").click()
    expect(result).to_contain_text("The strongest is DemoRepressor")
    assert pd.read_csv(download_card("All motifs", "csv"))["name"][0] == "DemoRepressor"
    select_option(page, "set", "Known enhancers")
    expect(result).to_contain_text("The strongest is DemoActivator")
    page.reload()
    expect(result).to_contain_text("The strongest is DemoActivator")

    page.get_by_role("tab", name="Chromatin states").click()
    expect(result).to_contain_text("not independent evidence")
    page.get_by_role("tab", name="Expression").click()
    expect(result).to_contain_text("are expressed more than")
    page.get_by_role("tab", name="Overlap").click()
    expect(result).to_contain_text("with Known silencers")
    page.get_by_role("tab", name="CRISPR").click()
    expect(result).to_contain_text("better than distance")
    predictors = pd.read_csv(download_card("Areas under the curves", "csv"))["predictor"]
    assert {"Link score", "Importance", "ABC", "Distance"} <= set(predictors)
    expect(page.locator("#evidence-set")).to_be_hidden()
    expect(page.get_by_role("button", name="Add a BED or BEDPE")).to_be_hidden()


def test_rich_regions_are_an_evidence_set_and_a_browser_track(page, visit_page, demo):
    visit_page("/evidence?view=states")
    select_option(page, "set", "H3K27me3-rich regions")
    expect(page.locator("#evidence-result")).to_contain_text("Chromatin states: H3K27me3-rich regions")
    result = find_h3k27me3_rich_regions(demo)
    target = result.targets.iloc[0]
    visit_page(f"/browser?locus={target['chrom']}:{target['start']}-{target['end']}")
    box = page.locator(f"[data-tip^='H3K27me3-rich region, rank {target['rank']} of {len(result.regions)}']")
    assert f"Loops to {target['gene']}" in box.get_attribute("data-tip")


def test_region_sets_can_be_uploaded_and_removed(page, visit_page, serve_workspaces, demo, demo_study, tmp_path):
    serve_workspaces(shutil.copytree(demo.path, tmp_path / "copy"))
    visit_page("/evidence")
    result = page.locator("#evidence-result")
    upload = page.locator("#evidence-upload input")
    upload.set_input_files({"name": "bad.bed", "mimeType": "text/plain", "buffer": b"chr1\t5\t9\nchr1\tx\t9\n"})
    expect(page.locator(".toast")).to_contain_text("bad.bed, line 2")
    upload.set_input_files(demo_study.parent / "loops.bedpe")
    expect(result).to_contain_text("loops: ")

    upload.set_input_files(demo_study.parent / "elements" / "enhancers.bed")
    expect(result).to_contain_text("enhancers: ")
    page.get_by_role("tab", name="Overlap").click()
    select_option(page, "other", "Known enhancers")
    expect(result).to_contain_text("regions overlap (100.00%)")
    page.get_by_role("button", name="Remove this set").click()
    expect(result).to_contain_text("Overlap of Called silencers")
    assert [path.name for path in (tmp_path / "copy" / "region-sets").iterdir()] == ["loops.parquet"]


@pytest.mark.usefixtures("isolated_jobs")
def test_a_large_matrix_is_read_in_the_background(page, visit_page, serve_workspaces, demo_study, tmp_path):
    matrix = shutil.copyfile(demo_study.parent / "contacts.mcool", tmp_path / "large.mcool")
    with matrix.open("ab") as file:
        file.truncate(20 * 10**6 + 1)
    loops = pd.read_csv(demo_study.parent / "loops.bedpe", sep="\t", header=None)
    loops[loops[4] - loops[1] < 700_000].to_csv(tmp_path / "short.bedpe", sep="\t", header=False, index=False)
    files = f"loops = 'short.bedpe'\ngenes = '{demo_study.parent}/genes.gtf'\n"
    elements = f"[elements]\nsilencer = '{demo_study.parent}/elements/silencers.bed'\n"
    elements += f"enhancer = '{demo_study.parent}/elements/enhancers.bed'\n"
    (tmp_path / "study.toml").write_text(f"name = 'Large'\ncontacts = 'large.mcool'\n{files}{elements}")
    serve_workspaces(build(tmp_path / "study.toml", tmp_path / "workspace").path)
    visit_page("/evidence")
    result = page.locator("#evidence-result")
    expect(result).to_contain_text("Working on it")
    page.wait_for_function("document.querySelector('.spinner.overlay') || !document.querySelector('.empty > .spinner')")
    assert page.locator(".spinner:visible").count() <= 1
    expect(result).to_contain_text("above shifted pairs", timeout=120_000)

    # A job has computed the other set, so neither that nor a reload starts a background process.
    expect(page.get_by_text("Prepare evidence: finished")).to_be_visible(timeout=120_000)
    with pytest.MonkeyPatch.context() as patch:
        patch.delattr("components.evidence.waiting.build_pending_analysis")
        select_option(page, "set", "Known enhancers")
        expect(result).to_contain_text("Known enhancers: ")
        page.reload()
        expect(result).to_contain_text("Known enhancers: ")
    assert len(jobs.list_jobs()) == 1

    page.get_by_role("tab", name="Motifs").click()
    expect(result).to_contain_text("Add genome and motifs to the study file")
    page.get_by_role("tab", name="Contacts (APA)").click()

    select_option(page, "set", "Known silencers")
    expect(result).to_contain_text("Known silencers: ")
    select_option(page, "resolution", "25 kb")
    expect(result.get_by_role("alert")).to_contain_text("must span 750 kb", timeout=120_000)

    with matrix.open("ab") as file:
        file.write(b"appended")
    select_option(page, "resolution", "10 kb")
    expect(result.get_by_role("alert")).to_contain_text("has changed since the workspace was built")
