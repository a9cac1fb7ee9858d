"""Production kept by the hour and the day, so that a board need not read every run."""
