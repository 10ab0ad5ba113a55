"""Accuracy, speed and memory, measured against peers and baselines."""
