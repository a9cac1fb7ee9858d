"""Stored records, arranged as a template shows them."""
