"""Speed, memory and accuracy, measured against their targets. `make bench` runs them all."""
