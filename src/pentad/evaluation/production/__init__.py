"""Live traces: merge their spans, score them by rule or on request, and delete them."""
