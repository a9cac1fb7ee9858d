"""The main job: from runs to their board, by way of ingest, grading, claims and scoring."""
