import shutil

import pandas as pd
import pytest

from core.analysis.evidence import reports
from core.analysis.evidence.motifs import motif_matches
from core.analysis.evidence.region_sets import add_region_set, list_region_sets, load_region_set, remove_region_set
from core.genome.chromosomes import Region
from core.preprocessing.build import build
from core.runtime.errors import LoopscopeError
from core.runtime.read_only import ReadOnlyError, enforce_read_only
from core.services import analysis_requests
from core.services.analysis_requests import AnalysisRequest
from core.workspace.store import Workspace


@pytest.fixture
def planted_motif(demo_study):
    return (demo_study.parent / "truth" / "silencer_motif.txt").read_text().strip()


@pytest.fixture
def workspace_copy(demo, tmp_path):
    return Workspace.open(shutil.copytree(demo.path, tmp_path / "copy"))


@pytest.mark.parametrize("regions", ["calls", "silencer"])
def test_the_planted_motif_ranks_first(demo, planted_motif, regions):
    enrichment = reports.motif_enrichment(demo, regions)
    assert enrichment.table["name"][0] == enrichment.motifs[0].name == planted_motif
    assert enrichment.table["fdr"][0] < 1e-50
    assert enrichment.control_gc == pytest.approx(enrichment.gc, abs=0.005)


def test_no_motif_is_enriched_where_none_was_planted(demo):
    assert reports.motif_enrichment(demo, "non-silencer").table["fdr"].min() > 0.05


def test_motif_match_coordinates_contain_the_matched_sequence(demo, planted_motif):
    silencers = load_region_set(demo, "silencer").regions[:10]
    matches = pd.concat(motif_matches(demo, Region(*row)) for row in silencers.to_numpy())
    match = matches[matches["name"] == planted_motif].iloc[0]
    rescanned_matches = motif_matches(demo, Region(match["chrom"], match["start"], match["end"]))
    assert rescanned_matches["sequence"].tolist() == [match["sequence"]]


def test_planted_silencers_repress_and_planted_enhancers_activate(demo):
    assert reports.target_expression(demo, "calls").high < -0.1
    assert reports.target_expression(demo, "enhancer").low > 0.1


def test_silencer_loops_are_enriched_over_shifted_pairs_but_not_over_other_loops(demo):
    (enrichment,) = reports.contact_enrichment(demo, ["silencer"], resolution=5000)
    assert "above shifted pairs" in enrichment.verdict
    assert "no different from other promoter loops" in enrichment.verdict


def test_a_bed_with_other_chromosome_names_gives_the_known_elements_result(demo, tmp_path):
    known_silencers = load_region_set(demo, "silencer").regions
    renamed_regions = pd.concat([known_silencers, known_silencers]).assign(
        chrom=lambda table: table["chrom"].str.removeprefix("chr")
    )
    renamed_regions.to_csv(tmp_path / "mine.csv", index=False)
    study_states, file_states = (
        reports.chromatin_states(demo, regions) for regions in ("silencer", tmp_path / "mine.csv")
    )
    pd.testing.assert_frame_equal(study_states.table, file_states.table)
    assert reports.overlap(demo, tmp_path / "mine.csv", "silencer").hits == len(known_silencers)


def test_added_sets_never_replace_each_other(workspace_copy, tmp_path):
    path = tmp_path / "My peaks.bed"
    keys = []
    for start in (100, 100, 900):
        path.write_text(f"chr1\t{start}\t{start + 50}\nchrUn\t1\t2\n")
        key, dropped = add_region_set(workspace_copy, path)
        keys.append(key)
    assert keys == ["added:My_peaks", "added:My_peaks", "added:My_peaks-2"]
    assert sum(dropped.values()) == 1
    with enforce_read_only(), pytest.raises(ReadOnlyError):
        remove_region_set(workspace_copy, keys[0])
    remove_region_set(workspace_copy, keys[0])
    assert keys[0] not in list_region_sets(workspace_copy)
    assert load_region_set(workspace_copy, keys[2]).regions["start"].tolist() == [900]
    with pytest.raises(LoopscopeError, match="neither a set"):
        load_region_set(workspace_copy, str(path))


def test_a_result_is_cached_until_its_request_changes(demo, monkeypatch):
    monkeypatch.setitem(analysis_requests.LARGE_FILE_BYTES, "contact_enrichment", 0)
    sets = (load_region_set(demo, "enhancer"),)
    coarse, fine = (AnalysisRequest(demo, "contact_enrichment", sets, {"resolution": bp}) for bp in (10_000, 5_000))
    assert coarse.is_slow
    analysis_requests.compute_request_from_token(coarse.create_token())
    assert fine.is_slow
    assert not coarse.is_slow
    assert coarse.compute_result()[0].resolution == 10_000


@pytest.mark.parametrize(
    ("analysis", "message"),
    [
        (reports.motif_enrichment, "Add `motifs` and `genome`"),
        (reports.chromatin_states, r"Add a \[states.NAME\]"),
        (reports.target_expression, "Add `genes` and `expression`"),
        (reports.contact_enrichment, "Add `contacts`"),
    ],
)
def test_a_missing_input_is_named(tmp_path, analysis, message):
    (tmp_path / "sizes").write_text("chr1\t1000\n")
    (tmp_path / "study.toml").write_text('name = "Bare"\nchrom_sizes = "sizes"\n')
    with pytest.raises(LoopscopeError, match=message):
        analysis(build(tmp_path / "study.toml", tmp_path / "workspace"))


def test_a_study_without_loops_takes_its_controls_from_its_elements(cli, demo_study, tmp_path):
    (tmp_path / "study.toml").write_text(f"""
        name = "No loops"
        chrom_sizes = '{demo_study.parent}/chrom.sizes'
        tracks.DNase = '{demo_study.parent}/tracks/DNase.narrowPeak'
        elements.silencer = '{demo_study.parent}/elements/silencers.bed'
    """)
    workspace = build(tmp_path / "study.toml", tmp_path / "workspace")
    result = reports.overlap(workspace, "silencer", "silencer")
    assert result.controls > result.regions == result.hits
    assert result.control_hits < 0.01 * result.controls
    assert "its candidate elements" in cli("overlap", "silencer", "silencer", "-w", workspace.path)
