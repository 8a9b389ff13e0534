"""Whisper's audio encoder as a model. It has no text side until `reproduce tune` gives it one."""

from collections.abc import Sequence

import numpy as np
import torch
from transformers import WhisperFeatureExtractor, WhisperModel

REPO, REVISION = "openai/whisper-tiny", "169d4a4341b33bc18d8881c4b69c2e104e1cc0af"
POSITIONS_PER_S = 50


class Whisper:
    """A clip's vector is the mean over time of each of the encoder's four layers."""

    name = "whisper-tiny"
    sample_rate = 16_000
    window_s = 10
    batch_size = 8
    fingerprint = REVISION

    def __init__(self) -> None:
        self.mel = WhisperFeatureExtractor.from_pretrained(REPO, revision=REVISION)
        self.network = WhisperModel.from_pretrained(REPO, revision=REVISION).encoder
        # Whisper pads every clip to 30 s. With only our window's positions it has less to do.
        positions = self.network.embed_positions.weight[: self.window_s * POSITIONS_PER_S]
        self.network.embed_positions = torch.nn.Embedding.from_pretrained(positions)
        self.network.config.max_source_positions = len(positions)

    def embed_audio(self, clips: Sequence[np.ndarray]) -> torch.Tensor:
        """Return (clips, 1536) vectors."""
        mel = self.mel(clips, sampling_rate=self.sample_rate, padding=False, return_tensors="pt")
        layers = self.network(mel.input_features, output_hidden_states=True).hidden_states[1:]
        return torch.cat([layer.mean(dim=1) for layer in layers], dim=1)
