"""A small example, in English and Korean. Its places, runs, token counts and times are made up."""

from pathlib import Path

BATCH = "demo"
RUNS = Path(__file__).with_name("runs.jsonl")
NOTICE = "The demo's runs are made up: a researcher and a critic answer eight questions twice."
