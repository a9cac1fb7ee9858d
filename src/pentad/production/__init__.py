"""Choose which live traces, spans and threads are scored, by rule or on request."""
