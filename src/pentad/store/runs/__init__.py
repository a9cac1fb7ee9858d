"""Runs, their spans and facts, and their batches: write, choose, list and delete them."""
