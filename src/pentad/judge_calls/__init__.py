"""Call a workspace's judges: with its cache and caps, many at once, and at a known cost."""
