"""How far to trust an estimate: covariances, bounds and tests."""
