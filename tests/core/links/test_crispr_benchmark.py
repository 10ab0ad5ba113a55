import json

import numpy as np
import pandas as pd
import pytest
from sklearn.metrics import average_precision_score

from core.links.crispr_benchmark import crispr_agreement
from core.links.link_store import get_link_map
from core.preprocessing.build import build
from core.runtime.errors import LoopscopeError
from tests.link_study import build_link_study


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    return build_link_study(tmp_path_factory.mktemp("study"), crispr="pairs.tsv")


def test_the_command_scores_the_links_that_users_see_with_no_training(workspace, cli):
    record = json.loads(cli("crispr", "-w", workspace.path, "--json"))
    links = get_link_map(workspace).get_links()
    links["symbol"] = workspace.table("genes")["symbol"].to_numpy()[links["gene"]]
    pairs = workspace.table("crispr").merge(links, "left", ["symbol", "start"], validate="one_to_one")
    for name in ("link_score", "importance"):
        assert record["auprc"][name] == pytest.approx(average_precision_score(pairs["regulated"], pairs[name]))
    assert list(record["auprc"]) == ["link_score", "importance", "distance", "abc", "activity_by_contact"]
    assert record["calls"]["called"] == pairs["call"].sum()
    assert record["calls"]["recall"] == pytest.approx(pairs["call"][pairs["regulated"]].mean())
    assert sum(row["pairs"] for row in record["calibration"]) == len(pairs)
    assert "from the shipped weights" in cli("crispr", "-w", workspace.path)


def test_a_study_without_silencer_scores_is_quoted_none(workspace, tmp_path, cli):
    pairs = pd.read_csv(workspace.study.crispr.path, sep="\t")
    pairs = pairs.assign(significant=True, effect_size=np.where(pairs["regulated"], -0.3, 0.3))
    pairs.to_csv(tmp_path / "raised.tsv", sep="\t", index=False)
    assert "silencer" not in cli("crispr", tmp_path / "raised.tsv", "-w", workspace.path)


def test_a_table_of_another_assembly_is_refused(workspace, tmp_path):
    pairs = pd.read_csv(workspace.study.crispr.path, sep="\t")
    tss = pairs["symbol"].map(workspace.table("genes").set_index("symbol")["tss"]) + 1
    pairs.assign(tss=tss).to_csv(tmp_path / "same.tsv", sep="\t", index=False)
    assert crispr_agreement(workspace, tmp_path / "same.tsv").all.pairs == len(pairs)
    pairs.assign(tss=tss + 300_000).to_csv(tmp_path / "shifted.tsv", sep="\t", index=False)
    with pytest.raises(LoopscopeError, match="TSSs lie at that gene"):
        crispr_agreement(workspace, tmp_path / "shifted.tsv")


def test_a_table_of_several_cell_types_needs_one_to_be_named(workspace, tmp_path, cli):
    pairs = pd.read_csv(workspace.study.crispr.path, sep="\t")
    pairs.loc[0, "symbol"] = "UNLISTED"
    pairs.assign(CellType=np.where(pairs.index < 400, "A", "B")).to_csv(tmp_path / "two.tsv", sep="\t", index=False)
    with pytest.raises(LoopscopeError, match="cell"):
        crispr_agreement(workspace, tmp_path / "two.tsv")
    record = json.loads(cli("crispr", tmp_path / "two.tsv", "--cell-type", "A", "-w", workspace.path, "--json"))
    assert (record["pairs"], record["unmatched"], sum(record["dropped"].values())) == (400, 1, len(pairs) - 400)


def test_shipped_weights_reach_their_quoted_accuracy_on_real_screens(real_data_directory, tmp_path):
    workspace = build(real_data_directory / "k562-counts.toml", tmp_path)
    link_map, result = get_link_map(workspace), crispr_agreement(workspace)
    auprc = {name: estimate.value for name, estimate in result.all.auprc.items()}
    assert auprc["link_score"] == pytest.approx(link_map.accuracy.auprc, abs=0.005)
    assert auprc["link_score"] > 0.7 > 0.65 > auprc["abc"] > 0.5 > auprc["distance"]
    assert auprc["importance"] == pytest.approx(auprc["link_score"], abs=0.02)
    assert result.calls.recall == pytest.approx(0.7, abs=0.01)
    hbg2 = link_map.genes[workspace.table("genes")["symbol"] == "HBG2"]
    assert abs(hbg2["tss"].item() - 5_254_800) < 1000
