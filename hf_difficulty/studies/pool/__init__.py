"""The `pool` command: difficulty as several models see it, beside difficulty as people do."""
