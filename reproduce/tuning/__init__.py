"""Learning a text adapter on the suite's train split. See docs/tuning.md."""
