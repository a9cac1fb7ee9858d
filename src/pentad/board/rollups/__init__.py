"""Boards of much traffic, from what is kept of each hour and each day."""
