"""How far an adapter moves ordinary captions, which cross-validation on timbre words cannot see."""

import numpy as np

from reproduce.embedding.embedder import Embedder
from reproduce.embedding.tuned import SentenceEmbedder
from reproduce.models.tuned.adapter import TextAdapter

CAPTIONS = (
    "a dog barks twice behind a fence",
    "heavy rain falls on a parked car",
    "a woman gives directions over the phone",
    "a train brakes as it enters a station",
    "birds sing while a stream runs nearby",
    "someone types and then closes a door",
    "a loud crowd cheers after a goal",
    "a baby laughs and claps",
    "an engine idles, then drives away",
    "a kettle boils in a small kitchen",
    "a slow piano piece in a minor key",
    "a rock band plays with fast drums",
    "a choir sings a hymn",
    "a jazz trio with a walking bass line",
    "electronic dance music with a steady beat",
    "a man strums a guitar and hums a soft tune",
)


def caption_cosines(
    adapter: TextAdapter, embedder: Embedder, sentences: SentenceEmbedder | None
) -> list[float]:
    """Return the cosine of the untuned and tuned vectors of each caption that the model covers."""
    covered = list(filter(embedder.model.covers, CAPTIONS))
    if not covered:
        return []
    own = embedder.texts(covered, "controlled")
    tuned = adapter.apply(own, sentences.texts(covered) if sentences else own)
    return [float(each) for each in np.sum(own * tuned, axis=1)]
