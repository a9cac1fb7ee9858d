"""LLM judges and the local entailment model."""
