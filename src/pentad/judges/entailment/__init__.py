"""The local verifier: an entailment model on ONNX Runtime, with checks on the wording."""
