"""Figures and tables of the Silencers, anchor and Embeddings pages."""
