"""What LAION-CLAP, MS-CLAP and OpenFLAM share: the audio network HTSAT, with less work on a CPU.

Its spectrogram becomes an FFT in place of a convolution, and its attention one fused operation.
Each library has its own copy of the network, and they name these parts alike.
"""

import copy
from functools import cached_property, partial
from typing import Any

import torch
from torch.nn import functional

from reproduce.models.libraries.runtime import CatalogEncoder, FastPath, Forward

CLIPS_PER_WORKER = 4
DFT_TOLERANCE = 1e-6  # for weights of at most 1. Saving in half precision moves them by 2e-4


class HtsatEncoder(CatalogEncoder):
    """An encoder whose torch modules `audio` and `text` hold an HTSAT and a text transformer.

    On the CPU it runs a faster copy of the first, and spares the second its padding. A subclass
    writes `_audio_vectors` in place of `_forward`.
    """

    def __init__(self, network: Any, device: str, audio: Any, text: Any) -> None:
        super().__init__(network, device)
        self._by_library = partial(self._audio_vectors, audio)
        self._fast = FastPath(lambda each: self._audio_vectors(self._copy, each), self._by_library)
        self._audio = audio
        if not self.stacks:
            text.register_forward_pre_hook(_without_padding, with_kwargs=True)

    @property
    def notes(self) -> dict[str, str]:
        """Return the device, the variant and whether the fast path was used, for run.json."""
        return super().notes | {"fast path": self._fast.note}

    @property
    def batch_size(self) -> int:
        """Return several clips for each worker on the CPU, as all wait at the end of a batch."""
        return super().batch_size * (1 if self.stacks else CLIPS_PER_WORKER)

    def _forward(self, inputs: list[Any]) -> torch.Tensor:
        return self._by_library(inputs) if self.stacks else self._fast(inputs)

    def _audio_vectors(self, audio: Any, inputs: list[Any]) -> torch.Tensor:
        """Return the (clips, dimensions) vectors that the module `audio` gives for `inputs`."""

    @cached_property
    def _copy(self) -> Any:
        """The module `audio`, with the same tensors. It takes one clip at a time."""
        twin = _copy_modules(self._audio)
        [htsat] = (each for each in twin.modules() if hasattr(each, "spectrogram_extractor"))
        if _is_fourier(stft := htsat.spectrogram_extractor.stft):
            htsat.spectrogram_extractor.forward = partial(_power_spectrogram, stft)
        for stage in htsat.layers:
            stage.forward = partial(_stage, list(map(_fused_block, stage.blocks)), stage.downsample)
        return twin


def _without_padding(module: Any, args: Any, kwargs: dict[str, Any]) -> Any:
    """Cut off the padding that the libraries add, which makes 77 tokens of a prompt's five."""
    if (mask := kwargs.get("attention_mask")) is not None:
        length = int(mask.nonzero()[:, 1].max()) + 1
        kwargs = {name: tensor[:, :length] for name, tensor in kwargs.items()}
    return args, kwargs


def _copy_modules(module: Any) -> Any:
    twin = copy.copy(module)
    twin._modules = {name: _copy_modules(child) for name, child in module._modules.items()}
    return twin


def _is_fourier(stft: Any) -> bool:
    """Return whether a convolution's weights, which come from the checkpoint, are still a DFT's."""
    found = torch.complex(stft.conv_real.weight, stft.conv_imag.weight)[:, 0]
    expected = torch.fft.rfft(found[0].real.diag(), dim=0)  # the row for 0 Hz is the window
    return bool((found - expected).abs().max() <= DFT_TOLERANCE)


def _power_spectrogram(stft: Any, wavs: torch.Tensor) -> torch.Tensor:
    """Turn (1, samples) into (1, 1, frames, bins)."""
    window = stft.conv_real.weight[0, 0]
    bins = torch.stft(wavs, stft.n_fft, stft.hop_length, window=window, return_complex=True)
    return (bins.real.square() + bins.imag.square()).mT[:, None]


def _stage(blocks: list[Forward], downsample: Any, tokens: torch.Tensor) -> tuple[Any, None]:
    """Run a stage on (1, tokens, width). The library's also gives attention maps, never read."""
    for block in blocks:
        tokens = block(tokens)
    return (downsample(tokens) if downsample else tokens), None


def _fused_block(block: Any) -> Forward:
    """Return a function of (1, tokens, width) that equals the Swin `block` in eval mode."""
    (rows, columns), size, attention = block.input_resolution, block.window_size, block.attn
    # One index shifts the grid of tokens cyclically and lists them window by window.
    grid = torch.arange(rows * columns).view(rows, columns).roll([-block.shift_size] * 2, (0, 1))
    order = grid.view(rows // size, size, columns // size, size).transpose(1, 2).flatten()
    back = order.argsort()
    bias = attention.relative_position_bias_table.T[:, attention.relative_position_index][None]
    if block.attn_mask is not None:  # it keeps apart the tokens that the shift wrapped around
        bias = bias + block.attn_mask[:, None]
    bias = bias.contiguous()

    def forward(tokens: torch.Tensor) -> torch.Tensor:
        windows = block.norm1(tokens).index_select(1, order).view(-1, size * size, block.dim)
        qkv = attention.qkv(windows).unflatten(2, (3, attention.num_heads, -1))
        query, key, value = qkv.permute(2, 0, 3, 1, 4)
        mixed = functional.scaled_dot_product_attention(
            query, key, value, bias, scale=attention.scale
        )
        change = attention.proj(mixed.transpose(1, 2).reshape(tokens.shape))
        tokens = change.index_select(1, back).add_(tokens)
        return block.mlp(block.norm2(tokens)).add_(tokens)

    return forward
