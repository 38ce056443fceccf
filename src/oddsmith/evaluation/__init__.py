"""How good a model is: its figures on new rows, and on resamples of its own."""
