"""The two experiments: stimuli and prompts in, scores out."""
