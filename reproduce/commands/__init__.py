"""Commands other than the runs. Each keeps its heavy imports inside, for an instant --help."""
