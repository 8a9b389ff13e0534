"""A transformers ClapModel, with or without fusion, and with any LoRA adapter merged into it."""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any

import torch
from threadpoolctl import ThreadpoolController

from reproduce.models.hub_files import ADAPTER_CONFIG, CONFIG, has_tokenizer, read_settings
from reproduce.models.libraries import checkpoints
from reproduce.models.libraries.checkpoints import declared, refused_on_error
from reproduce.models.libraries.runtime import Array, BatchedEncoder

NOT_A_CLAP = "It cannot be loaded as a ClapModel"
SAVE_ALL = "It needs the weights, tokenizer and feature extractor that save_pretrained writes."
MERGE_FIRST = "Merge it with peft's merge_and_unload, and save the result in a new folder."
# Only these settings reach peft, since others, such as megatron_core, name modules to import.
LORA_APPLIED = {
    *("r", "lora_alpha", "rank_pattern", "alpha_pattern", "use_rslora", "use_dora"),
    *("target_modules", "exclude_modules", "target_parameters", "modules_to_save"),
    *("layers_to_transform", "layers_pattern", "trainable_token_indices"),
    *("bias", "lora_bias", "fan_in_fan_out", "init_lora_weights"),
}
# These change no trained weight. Any other setting that is in use might, and is refused.
LORA_IGNORED = {
    *("peft_type", "peft_version", "task_type", "inference_mode", "lora_dropout"),
    *("base_model_name_or_path", "revision", "auto_mapping", "megatron_core", "qalora_group_size"),
}
# Other initialisations alter the base's weights in a way that loading cannot repeat.
LORA_INITIALISATIONS = (True, False, "gaussian", "orthogonal", "pissa", "olora")


class TransformersEncoder(BatchedEncoder):
    """A ClapModel as an encoder. `embed_audio` refuses a clip longer than the extractor's window.

    `extractor` holds the feature extractor's settings, and `tokenizer` is the tokenizer's folder.
    """

    def __init__(
        self, clap: Any, device: str, extractor: Mapping[str, Any], tokenizer: Path
    ) -> None:
        from transformers import ClapFeatureExtractor

        with refused_on_error(NOT_A_CLAP, SAVE_ALL):
            self._extractor = ClapFeatureExtractor(**declared(ClapFeatureExtractor, extractor))
            self._tokenizer = _tokenizer(tokenizer)
        super().__init__(clap.to(device).eval(), device)
        self._numpy_threads = ThreadpoolController().select(threading_layer="pthreads")
        self.sample_rate = int(self._extractor.sampling_rate)
        self.variant = "with fusion" if clap.config.audio_config.enable_fusion else "without fusion"

    def embed_audio(self, clips: Sequence[Array]) -> Array:
        """Return (clips, dimensions) vectors of mono clips at `sample_rate` Hz."""
        # After each of the extractor's small products, NumPy's threads would spin on torch's cores.
        with self._numpy_threads.limit(limits=None if self.stacks else 1):
            return super().embed_audio(clips)

    def _prepare(self, clip: Array) -> Any:
        if len(clip) > self._extractor.nb_max_samples:
            raise ValueError("a clip longer than the window would be cropped at random")
        # One at a time: in a batch of short clips, the extractor marks a random one for fusion.
        return self._extractor([clip], sampling_rate=self.sample_rate, return_tensors="pt")

    def _forward(self, inputs: list[Any]) -> torch.Tensor:
        features = torch.cat([each["input_features"] for each in inputs])
        is_longer = torch.cat([each["is_longer"] for each in inputs]).to(self._device)
        features = features.to(self._device, torch.float32)
        return _vectors(self._network.get_audio_features(features, is_longer))

    def _text_vectors(self, texts: list[str]) -> torch.Tensor:
        config = self._network.config.text_config
        # A long text is cut. RoBERTa counts positions from just after the padding token's.
        max_tokens = config.max_position_embeddings - config.pad_token_id - 1
        tokens = self._tokenizer(
            texts, padding=True, truncation=True, max_length=max_tokens, return_tensors="pt"
        ).to(self._device)
        return _vectors(self._network.get_text_features(tokens.input_ids, tokens.attention_mask))


@refused_on_error(NOT_A_CLAP, SAVE_ALL)
def read_model(folder: Path, files: Sequence[Path]) -> Any:
    """Return the float32 ClapModel of the config.json in `folder` and the tensors in `files`."""
    from transformers import ClapAudioConfig, ClapConfig, ClapModel, ClapTextConfig

    settings = read_settings(folder / CONFIG)
    if settings.get("model_type") != "clap":
        raise ValueError(f"its model_type is {settings.get('model_type')!r}, not 'clap'")
    if settings.get("quantization_config"):
        raise ValueError("it has a quantization_config, and only plain weights are run")
    kinds = {"text_config": ClapTextConfig, "audio_config": ClapAudioConfig}
    parts = {key: declared(kind, settings.get(key) or {}) for key, kind in kinds.items()}
    config = ClapConfig(**declared(ClapConfig, settings) | parts)
    return checkpoints.load_transformer(ClapModel, config, files, unused="logit_scale")


@refused_on_error("Its adapter cannot be applied", MERGE_FIRST)
@checkpoints.quiet_construction()
def merge_adapter(clap: Any, folder: Path, files: Sequence[Path]) -> Any:
    """Return `clap` with a whole LoRA adapter added to its weights, or raise UnavailableError.

    `folder` has the adapter's settings, and `files` is a list of the one file of its tensors.
    """
    import peft

    settings = read_settings(folder / ADAPTER_CONFIG)
    if settings.get("peft_type") != "LORA":
        raise ValueError(f"its peft_type is {settings.get('peft_type')!r}, not 'LORA'")
    if settings.get("init_lora_weights", True) not in LORA_INITIALISATIONS:
        raise ValueError(f"its init_lora_weights is {settings['init_lora_weights']!r}")
    if unknown := sorted(key for key in {*settings} - LORA_APPLIED - LORA_IGNORED if settings[key]):
        raise ValueError(f"it uses {unknown[0]}")
    if not files:
        raise ValueError("adapter_model.safetensors is missing")

    state = checkpoints.read_file(files[0])
    config = peft.LoraConfig(**{key: settings[key] for key in LORA_APPLIED & {*settings}})
    wrapped = peft.get_peft_model(clap, config)
    # Left alone, peft keeps initial weights for what is absent, and drops what has no place.
    needed = peft.get_peft_model_state_dict(wrapped, save_embedding_layers=False)
    if missing := sorted({*needed} - {*state}):
        raise ValueError(f"it lacks {len(missing)} tensor(s), such as {missing[0]}")
    if extra := peft.set_peft_model_state_dict(wrapped, state).unexpected_keys:
        raise ValueError(f"the model has no place for {len(extra)} tensor(s), such as {extra[0]}")
    return wrapped.merge_and_unload(safe_merge=True)


def _tokenizer(folder: Path) -> Any:
    """Load the tokenizer with a class that reads only data, which AutoTokenizer cannot promise."""
    from transformers import PreTrainedTokenizerFast, RobertaTokenizerFast

    if not has_tokenizer(folder):  # transformers 5 would make up an empty one
        raise ValueError("it has no tokenizer.json")
    named = read_settings(folder / "tokenizer_config.json").get("tokenizer_class") or "Roberta"
    kind = RobertaTokenizerFast if named.startswith("Roberta") else PreTrainedTokenizerFast
    # transformers 4 cannot read the extra_special_tokens that 5 saves. tokenizer.json has them too.
    return kind.from_pretrained(folder, local_files_only=True, extra_special_tokens={})


def _vectors(output: Any) -> torch.Tensor:
    """Return the vectors from a tensor (transformers 4) or an output record (transformers 5)."""
    return getattr(output, "pooler_output", output)
