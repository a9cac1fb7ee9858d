"""Run SQL that someone else wrote, so that it can do no harm."""
