"""A ClapModel through transformers, with or without fusion."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from numpy.typing import NDArray

from reproduce.errors import UnavailableError, first_line
from reproduce.models.base import Encoder
from reproduce.models.libraries.runtime import exact_inference
from reproduce.randomness import seeded


class TransformersEncoder:
    def __init__(self, clap: Any, extractor: Any, tokenizer: Any, device: str) -> None:
        self._clap, self._extractor, self._tokenizer = clap, extractor, tokenizer
        self._device = device
        self.sample_rate = int(extractor.sampling_rate)
        fusion = clap.config.audio_config.enable_fusion
        self.notes = {"device": device, "variant": "with fusion" if fusion else "without fusion"}

    def embed_audio(self, clips: Sequence[NDArray[np.float32]]) -> NDArray[np.float32]:
        if any(len(clip) > self._extractor.nb_max_samples for clip in clips):
            raise ValueError("a clip longer than the window would be cropped at random")
        # Of a batch of short clips the extractor draws one for fusion. Alone, each is that one.
        with exact_inference(), seeded(0):
            return np.concatenate([self._embed_clip(clip) for clip in clips])

    def _embed_clip(self, clip: NDArray[np.float32]) -> NDArray[np.float32]:
        inputs = self._extractor([clip], sampling_rate=self.sample_rate, return_tensors="pt")
        features = inputs["input_features"].to(self._device, torch.float32)
        vector = self._clap.get_audio_features(features, inputs["is_longer"].to(self._device))
        return np.asarray(vector.cpu(), np.float32)

    def embed_text(self, texts: Sequence[str]) -> NDArray[np.float32]:
        config = self._clap.config.text_config
        # RoBERTa counts positions from just after the padding token's.
        longest = config.max_position_embeddings - config.pad_token_id - 1
        tokens = self._tokenizer(
            list(texts), padding=True, truncation=True, max_length=longest, return_tensors="pt"
        ).to(self._device)
        with exact_inference():
            vectors = self._clap.get_text_features(tokens["input_ids"], tokens["attention_mask"])
        return np.asarray(vectors.cpu(), np.float32)


def load(folder: Path, device: str) -> Encoder:
    from transformers import AutoTokenizer, ClapConfig, ClapFeatureExtractor, ClapModel

    local = {"local_files_only": True}
    try:
        kind = ClapConfig.get_config_dict(folder, **local)[0].get("model_type")
        if kind != "clap":
            raise ValueError(f"its model_type is {kind!r}, not 'clap'")
        with seeded(0):
            clap, report = ClapModel.from_pretrained(
                folder, dtype=torch.float32, weights_only=True, output_loading_info=True, **local
            )
        extractor = ClapFeatureExtractor.from_pretrained(folder, **local)
        tokenizer = AutoTokenizer.from_pretrained(folder, trust_remote_code=False, **local)
    except Exception as error:  # each file format has errors of its own
        raise UnavailableError(
            f"It cannot be loaded as a ClapModel ({first_line(error)})\n"
            "It needs the weights, tokenizer and feature extractor that save_pretrained writes."
        ) from error
    # The library would fill these with random numbers. The logit scales reach no embedding.
    parameters = dict(clap.named_parameters())
    missing = sorted(
        name
        for name in report["missing_keys"]
        if not name.startswith("logit_scale") and (name in parameters or ".running_" in name)
    )
    if missing:
        raise UnavailableError(
            f"Its weights lack {len(missing)} of the model's tensors, such as {missing[0]}.\n"
            "Save the whole ClapModel with save_pretrained."
        )
    return TransformersEncoder(clap.to(device).eval(), extractor, tokenizer, device)
