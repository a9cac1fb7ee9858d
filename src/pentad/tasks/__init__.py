"""What tasks know, from a file or a stored dataset, and the runs that it is joined to."""
