"""Rows from CSV, TSV and workbooks."""
