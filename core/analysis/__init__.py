"""Analyses of predictions and of the evidence for them."""
