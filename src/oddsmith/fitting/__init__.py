"""The whole recipe, written once: a table and options become an estimate."""
