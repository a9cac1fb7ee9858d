"""AutoGen, the tracing decorator, the pytest plugin and the remote client."""
