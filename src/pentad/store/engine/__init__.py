"""Connections, transactions and migration, and the SQL that differs between the databases."""
