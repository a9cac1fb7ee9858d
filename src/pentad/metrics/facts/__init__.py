"""From a run as it was read to the numbers that the board aggregates."""
