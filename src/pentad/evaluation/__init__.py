"""Ingest runs, apply collections to them, and run agents over tasks."""
