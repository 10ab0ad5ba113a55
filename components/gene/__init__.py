"""The figures, tables and controls that show one gene."""
