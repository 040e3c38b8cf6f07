"""The `prune` command: whether training on chosen rows beats training on random ones, or on all."""
