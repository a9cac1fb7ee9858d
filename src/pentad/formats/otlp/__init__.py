"""OpenTelemetry traces: decode a request, translate each span, and assemble spans into runs."""
