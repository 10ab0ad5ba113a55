"""Precision and recall of a ranking, for many bootstrap resamples at once."""

import numpy as np
import pandas as pd
import scipy

AUPRC_RESAMPLE_COUNT = 500


def sample_bootstrap_weights(groups: pd.Series, seed: int = 0) -> np.ndarray:
    """Return row weights, (1 + resamples) × rows: all ones first, then bootstrap counts of whole `groups`."""
    group, names = pd.factorize(groups, use_na_sentinel=False)
    group_counts = np.random.default_rng(seed).multinomial(
        len(names), np.full(len(names), 1 / len(names)), AUPRC_RESAMPLE_COUNT
    )
    return np.vstack([np.ones(len(names)), group_counts]).astype(np.float32)[:, group]


class Ranking:
    """Rows sorted by decreasing score, with ties passing a threshold together.

    Recall changes only at a positive's score, so only those scores are used as thresholds.
    """

    def __init__(self, scores: np.ndarray, labels: np.ndarray) -> None:
        self._size = len(scores)
        thresholds = np.unique(-scores[labels])
        threshold_index = thresholds.searchsorted(-scores)  # the first threshold that each row passes
        # Thresholds × rows: 1 where the row first passes, for the positives and for all rows.
        self._increments = [
            scipy.sparse.csr_array(
                (np.ones(len(row_indices), np.float32), (threshold_index[row_indices], row_indices)),
                (len(thresholds), len(scores)),
            )
            for row_indices in map(np.flatnonzero, (labels, threshold_index < len(thresholds)))
        ]

    def compute_average_precision(self, weights: np.ndarray) -> np.ndarray:
        """The average precision under each row of weights, or NaN where it draws no positive."""
        recall, precision = self._compute_recall_precision(weights)
        return (np.diff(recall, prepend=0) * precision).sum(axis=1, dtype=float)

    def compute_curve(self) -> pd.DataFrame:
        """Recall and precision at each threshold."""
        (recall,), (precision,) = self._compute_recall_precision(np.ones((1, self._size)))
        return pd.DataFrame({"recall": recall, "precision": precision})

    def _compute_recall_precision(self, weights: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        true_positives, predicted_positives = ((matrix @ weights.T).T.cumsum(axis=1) for matrix in self._increments)
        with np.errstate(invalid="ignore"):
            return true_positives / true_positives[:, -1:], true_positives / np.maximum(predicted_positives, 1)
