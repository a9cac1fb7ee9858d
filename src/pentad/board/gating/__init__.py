"""The gate for CI: its conditions, and its reports."""
