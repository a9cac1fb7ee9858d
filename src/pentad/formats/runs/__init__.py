"""Records as runs, and runs as records."""
