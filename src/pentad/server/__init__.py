"""The HTTP server: REST API, OTLP and web pages."""
