"""Store arriving runs, whether they come from a file, the API, OTLP or a live agent."""
