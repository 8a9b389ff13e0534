"""Pure functions on score tables."""
