import numpy as np
import pandas as pd
import pytest
from scipy.stats import chi2_contingency
from sklearn.metrics import roc_auc_score

from core.analysis.evidence.overlap import compute_overlap_enrichment
from core.analysis.evidence.states import (
    compare_states,
    compute_repressive_fractions,
    compute_separation_metrics,
    segment_anchors,
)
from core.genome.intervals import count_covered_bp
from core.runtime.errors import LoopscopeError


def make_intervals(starts, length, chrom="chr1", **extra_columns):
    return pd.DataFrame({"chrom": chrom, "start": starts, "end": np.add(starts, length), **extra_columns})


def test_covered_bases_equal_a_naive_count():
    rng = np.random.default_rng(0)
    regions, cover = (make_intervals(rng.integers(0, 900, 40), rng.integers(1, 40, 40)) for _ in range(2))
    bases = {base for start, end in cover[["start", "end"]].to_numpy() for base in range(start, end)}
    expected_counts = [len(bases & set(range(start, end))) for start, end in regions[["start", "end"]].to_numpy()]
    assert count_covered_bp(pd.concat([regions, make_intervals([0], 900, "chr2")]), cover).tolist() == [
        *expected_counts,
        0,
    ]


def test_region_length_does_not_cause_enrichment():
    rng = np.random.default_rng(0)
    regions, anchors, other_regions = (
        make_intervals(rng.integers(0, 10**8, 3000), length) for length in (20_000, 500, 200)
    )
    result = compute_overlap_enrichment(regions, anchors, other_regions)
    assert result.hits > 1000
    assert result.low < 1 < result.high


def test_the_repressive_score_ignores_bases_without_a_state():
    states = make_intervals([0, 30], [30, 10], name=["Repr", "Tss"])
    np.testing.assert_equal(
        compute_repressive_fractions(make_intervals([0, 35, 50], 100), states, ["Repr"]), [0.75, 0, np.nan]
    )


def test_separation_equals_scikit_learn():
    positives, negatives = np.array([0, 0.5, 1, 1]), np.array([0, 0, 0.2, 1, 0.5])
    result = compute_separation_metrics(positives, negatives)
    assert result["auroc"] == pytest.approx(roc_auc_score([1] * 4 + [0] * 5, [*positives, *negatives]))
    assert (result["sensitivity"], result["specificity"], result["accuracy"]) == (0.5, 0.8, 6 / 9)


def compare_with_anchors(regions, anchors, in_set, states, repressive):
    return compare_states(regions, in_set, segment_anchors(anchors, states, repressive))


@pytest.fixture
def segmented_anchors():
    """1,000 anchors, each under one state; the first 100 are the set."""
    names = np.repeat(["E1", "E10", "E2"] * 2, [20, 50, 30, 400, 200, 300])
    anchors = make_intervals(np.arange(1000) * 100, 50, label="unlabelled")
    return anchors[:100], anchors, np.arange(1000) < 100, make_intervals(np.arange(1000) * 100, 100, name=names)


def test_the_chi_square_equals_scipy(segmented_anchors):
    result = compare_with_anchors(*segmented_anchors, ["E10"])
    reference = chi2_contingency([[20, 30, 50], [400, 300, 200]])
    assert (result.chi_square, result.degrees, result.p_value) == pytest.approx((reference[0], 2, reference[1]))
    assert result.table[["state", "regions", "anchors"]].to_numpy().tolist() == [
        ["E1", 20, 420],
        ["E2", 30, 330],
        ["E10", 50, 250],
    ]
    assert result.unrepressed["state"].value_counts().to_dict() == {"E1": 20, "E2": 30}


def test_three_regions_get_no_p_value(segmented_anchors):
    regions, *other_arguments = segmented_anchors
    assert "too few" in compare_with_anchors(regions[:3], *other_arguments, []).verdict


def test_errors_list_the_available_states_and_chromosomes(segmented_anchors):
    regions, *other_arguments = segmented_anchors
    with pytest.raises(LoopscopeError, match=r"no state called E3.*E1, E2, E10"):
        compare_with_anchors(regions, *other_arguments, ["E3"])
    with pytest.raises(LoopscopeError, match="The states are on chr1"):
        compare_with_anchors(regions.assign(chrom="chr2"), *other_arguments, [])
