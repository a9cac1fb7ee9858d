"""Graders, per-run facts and metric functions."""
