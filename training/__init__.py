"""Trains the local verifier's adapters. docs/verifier.md has the data and the method."""
