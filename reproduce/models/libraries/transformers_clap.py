"""A ClapModel through transformers, with or without fusion."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import Any

import torch

from reproduce.errors import UnavailableError, first_line
from reproduce.io.user_code import seeded
from reproduce.models.base import Encoder
from reproduce.models.hub_files import has_tokenizer, read_settings
from reproduce.models.libraries.checkpoints import declared, read_file
from reproduce.models.libraries.runtime import Array, BatchedEncoder, exact_inference, to_array


class TransformersEncoder(BatchedEncoder):
    """A ClapModel with its feature extractor and tokenizer, as an `Encoder`."""

    def __init__(self, clap: Any, extractor: Any, tokenizer: Any, device: str) -> None:
        super().__init__(device)
        self._clap, self._extractor, self._tokenizer = clap, extractor, tokenizer
        self.sample_rate = int(extractor.sampling_rate)
        fusion = clap.config.audio_config.enable_fusion
        self.notes = {"device": device, "variant": "with fusion" if fusion else "without fusion"}

    def embed_audio(self, clips: Sequence[Array]) -> Array:
        """Return (clips, dimensions) vectors of mono clips. One over the window is a ValueError."""
        if any(len(clip) > self._extractor.nb_max_samples for clip in clips):
            raise ValueError("a clip longer than the window would be cropped at random")
        return self._embed_batch(self._forward, self._features, clips)

    def _features(self, clip: Array) -> Any:
        # One at a time: in a batch of short clips, the extractor marks a random one for fusion.
        return self._extractor([clip], sampling_rate=self.sample_rate, return_tensors="pt")

    def _forward(self, inputs: list[Any]) -> torch.Tensor:
        features = torch.cat([each["input_features"] for each in inputs])
        is_longer = torch.cat([each["is_longer"] for each in inputs]).to(self._device)
        features = features.to(self._device, torch.float32)
        return _vectors(self._clap.get_audio_features(features, is_longer))

    def embed_text(self, texts: Sequence[str]) -> Array:
        """Return (texts, dimensions) vectors. A text with too many tokens is cut short."""
        config = self._clap.config.text_config
        # RoBERTa counts positions from just after the padding token's.
        longest = config.max_position_embeddings - config.pad_token_id - 1
        tokens = self._tokenizer(
            list(texts), padding=True, truncation=True, max_length=longest, return_tensors="pt"
        ).to(self._device)
        with exact_inference():
            vectors = self._clap.get_text_features(tokens["input_ids"], tokens["attention_mask"])
        return to_array(_vectors(vectors))


def read_model(settings: Mapping[str, Any], files: Sequence[Path]) -> Any:
    """Return the float32 ClapModel of a config.json and of the tensors in `files`.

    transformers is given no folder, so it opens no file and applies no adapter of its own accord.
    """
    from transformers import ClapModel

    with _refused_on_error():
        if not files:
            raise ValueError("it has no model.safetensors")
        config = _config(settings)
        state = {key: tensor for path in files for key, tensor in read_file(path).items()}
        with seeded(0):
            clap, report = ClapModel.from_pretrained(
                None, config=config, state_dict=state, dtype=torch.float32, output_loading_info=True
            )
        if any("lora_" in name for name in report["unexpected_keys"]):
            raise ValueError("its weights hold a LoRA adapter that is not merged")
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
    return clap


def load(clap: Any, extractor: Mapping[str, Any], tokenizer: Path, device: str) -> Encoder:
    """Return the encoder of a ClapModel, its extractor's settings and its tokenizer's folder."""
    from transformers import ClapFeatureExtractor

    with _refused_on_error():
        features = ClapFeatureExtractor(**declared(ClapFeatureExtractor, extractor))
        tokens = _tokenizer(tokenizer)
    return TransformersEncoder(clap.to(device).eval(), features, tokens, device)


def _config(settings: Mapping[str, Any]) -> Any:
    from transformers import ClapAudioConfig, ClapConfig, ClapTextConfig

    if settings.get("model_type") != "clap":
        raise ValueError(f"its model_type is {settings.get('model_type')!r}, not 'clap'")
    if settings.get("quantization_config"):
        raise ValueError("it has a quantization_config, and only plain weights are run")
    kinds = {"text_config": ClapTextConfig, "audio_config": ClapAudioConfig}
    parts = {key: declared(kind, settings.get(key) or {}) for key, kind in kinds.items()}
    return ClapConfig(**declared(ClapConfig, settings) | parts)


def _tokenizer(folder: Path) -> Any:
    """Load the tokenizer with a class that reads only data, which AutoTokenizer cannot promise."""
    from transformers import PreTrainedTokenizerFast, RobertaTokenizerFast

    if not has_tokenizer(folder):  # transformers 5 would make up an empty one
        raise ValueError("it has no tokenizer.json")
    named = read_settings(folder / "tokenizer_config.json").get("tokenizer_class") or "Roberta"
    kind = RobertaTokenizerFast if named.startswith("Roberta") else PreTrainedTokenizerFast
    # transformers 4 cannot read the extra_special_tokens that 5 saves. tokenizer.json has them too.
    return kind.from_pretrained(folder, local_files_only=True, extra_special_tokens={})


@contextmanager
def _refused_on_error() -> Iterator[None]:
    try:
        yield
    except Exception as error:  # each file format has errors of its own
        cause = first_line(error).removeprefix("UnavailableError: ")
        raise UnavailableError(
            f"It cannot be loaded as a ClapModel ({cause})\n"
            "It needs the weights, tokenizer and feature extractor that save_pretrained writes."
        ) from error


def _vectors(output: Any) -> torch.Tensor:
    """Return the vectors from a tensor (transformers 4) or an output record (transformers 5)."""
    return getattr(output, "pooler_output", output)
