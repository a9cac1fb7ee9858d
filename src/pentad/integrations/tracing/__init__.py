"""`@pentad.trace`: spans on the OpenTelemetry API, gathered into runs and sent off."""
