"""The tables, one file per topic, and the views. An import puts every table into `metadata`."""

from pentad.store.schema import accounts as accounts
from pentad.store.schema import alerts as alerts
from pentad.store.schema import annotations as annotations
from pentad.store.schema import arrivals as arrivals
from pentad.store.schema import datasets as datasets
from pentad.store.schema import jobs as jobs
from pentad.store.schema import judging as judging
from pentad.store.schema import keys as keys
from pentad.store.schema import own_causes as own_causes
from pentad.store.schema import prompts as prompts
from pentad.store.schema import requests as requests
from pentad.store.schema import rollups as rollups
from pentad.store.schema import runs as runs
from pentad.store.schema import saved_views as saved_views
from pentad.store.schema import scores as scores
from pentad.store.schema import test_runs as test_runs
from pentad.store.schema.base import metadata as metadata
