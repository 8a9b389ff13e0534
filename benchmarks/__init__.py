"""Speed measurements, each a ratio within one run."""
