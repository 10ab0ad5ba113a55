"""Reusable Dash parts and the figure builders."""
