"""New rows from the ambiguous ones: a language model writes, training dynamics filter, people have the last word."""
