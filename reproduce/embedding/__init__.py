"""From clips and texts to unit vectors, under a protocol and through a cache."""
