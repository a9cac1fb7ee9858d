"""Durable evaluation jobs and their two engines."""
