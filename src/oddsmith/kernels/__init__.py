"""The compiled loops. Only this package imports Numba, and only when a loop is first needed."""
