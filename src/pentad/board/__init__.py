"""Figures, findings, comparisons and gates."""
