"""Logistic regression that takes the file as it is and gives the right answer, fast."""

from oddsmith.errors import OddsmithError, OddsmithWarning

__all__ = ["OddsmithError", "OddsmithWarning"]
