"""`tuned:FILE`: a model with a text adapter that `reproduce tune` learned. See docs/tuning.md."""
