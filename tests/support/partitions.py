"""Days pass for a PostgreSQL store, however little it holds."""

from datetime import timedelta
from unittest.mock import patch

from pentad.store.runs import partitions
from pentad.store.schema.columns import now


def turn_to(store, days_ago):
    """Later traces go into that day's partition, which is returned."""
    day = now().date() - timedelta(days_ago)
    with patch.multiple(partitions, LEAST_BYTES=0, LEAST_SHARE=0):
        partitions.keep_ahead(store, day - timedelta(1))
        partitions.keep_ahead(store, day)
    return partitions.Partition(day)
