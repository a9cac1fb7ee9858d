"""What people said of runs: annotations and labels."""
