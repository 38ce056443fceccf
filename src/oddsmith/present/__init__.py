"""Results as people read them: summaries, pictures and reports."""
