"""Scores, and what makes them: collections, rules, test runs and the judges' cache."""
