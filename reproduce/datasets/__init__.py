"""Everything that a run reads: audio, ratings, effect settings and published scores."""
