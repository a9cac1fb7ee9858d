"""Check claims against their sources, with the workspace's verifier."""
