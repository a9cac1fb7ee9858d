"""Apply a collection to cases, with the workspace's judges."""
