"""Prompts: their versions, labels and branches, and how the versions have done."""
