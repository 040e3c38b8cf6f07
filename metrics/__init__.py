"""The `evaluate` modules, one folder each; installed as `hf_difficulty.metrics`."""
