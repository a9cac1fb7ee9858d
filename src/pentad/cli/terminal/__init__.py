"""How boards, runs and comparisons are printed."""
