"""One adapter for each model library. Only this package imports torch."""
