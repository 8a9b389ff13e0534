"""How far an adapter moves ordinary captions, which tuning is not meant to change."""

from collections.abc import Sequence

import numpy as np

from reproduce.embedding.embedder import Embedder
from reproduce.embedding.tuned import SentenceEmbedder, covers_text, rated_features
from reproduce.models.tuned_file import TextAdapter

# None holds an effect word of the test split.
CAPTIONS = (
    "a dog barks twice behind a fence",
    "light rain falls on a shed",
    "a woman gives directions over the phone",
    "a train brakes as it enters a station",
    "birds sing beside a stream",
    "someone types and then shuts a door",
    "a noisy crowd cheers after a goal",
    "a happy baby laughs and claps",
    "an engine idles, then drives away",
    "a kettle boils in a small kitchen",
    "a quiet piano piece in a minor key",
    "a rock band plays with fast drums",
    "a choir sings a hymn",
    "a lively jazz trio in a club",
    "dance music with a steady beat",
    "a man strums a banjo and hums a simple tune",
)


def caption_cosines(
    adapter: TextAdapter,
    rated_words: Sequence[str],
    embedder: Embedder,
    sentences: SentenceEmbedder | None,
) -> list[float]:
    """Return the cosine of the untuned and tuned vectors of each caption that the model covers.

    `rated_words` are those whose ratings `adapter` learned from, if any.
    """
    covered = [caption for caption in CAPTIONS if covers_text(embedder.model, caption)]
    if not covered:
        return []
    own = embedder.texts(covered, "controlled")
    is_rated = rated_features(covered, rated_words)
    features = np.hstack([sentences.texts(covered) if sentences else own, is_rated])
    tuned = adapter.apply(own, features)
    return [float(each) for each in np.sum(own * tuned, axis=1)]
