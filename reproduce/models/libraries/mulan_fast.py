"""MuQ-MuLan's audio embedding with less arithmetic in its convolution stem.

The stem turns every four mel frames into a token. Both routes take and return what the
library's forward pass does: (1, samples) and (1, dimensions).
"""

from functools import cached_property
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

from reproduce.models.libraries.mulan_winograd import convolution

FRAMES_PER_TOKEN = 4
SAMPLES_PER_TOKEN = 960
STEM_REACH_TOKENS = 3  # a token sees 9 mel frames to either side
REACH_TOKENS = 4  # and through the STFT, 9 * 240 + 1,024 samples
# With AVX2 alone, oneDNN is no faster than the BLAS, and far slower on the widest layers.
PREFERS_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512"


def linear(x: torch.Tensor, weight: torch.Tensor, bias: torch.Tensor | None = None) -> torch.Tensor:
    """Return `functional.linear(x, weight, bias)`, with AVX-512 as a 1x1 convolution.

    That goes to oneDNN, which can be twice as fast as torch's BLAS on AMD processors.
    """
    if not PREFERS_ONEDNN:
        return functional.linear(x, weight, bias)
    image = x.reshape(1, 1, -1, x.shape[-1]).permute(0, 3, 1, 2)
    # By name, because on one thread `conv2d` would choose the BLAS.
    rows = torch.mkldnn_convolution(image, weight[..., None, None], bias, (0, 0), (1, 1), (1, 1), 1)
    return rows.permute(0, 2, 3, 1).reshape(*x.shape[:-1], -1)


def _conv1d(
    x: torch.Tensor, weight: torch.Tensor, bias: Any, stride: Any, padding: Any, *rest: Any
) -> torch.Tensor:
    """Convolve with channels last in memory, as the conformer has them. `conv1d` would copy."""
    if weight.shape[-1] == 1:
        return linear(x.mT, weight[..., 0], bias).mT
    image = x[..., None].contiguous(memory_format=torch.channels_last)
    return functional.conv2d(image, weight[..., None], bias, stride, (*padding, 0), *rest)[..., 0]


class _FasterKernels(TorchFunctionMode):  # type: ignore[misc]
    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        faster: dict[Any, Any] = {functional.linear: linear, functional.conv1d: _conv1d}
        return faster.get(func, func)(*args, **(kwargs or {}))


class FastAudio:
    """Two faster ways to compute the audio embedding of `network`, a `MuQMuLan`."""

    def __init__(self, network: Any) -> None:
        self._network, self._muq = network, network.mulan.audio.model.model
        self._window_samples = int(network.sr * network.clip_secs)

    def separate_windows(self, wavs: torch.Tensor) -> torch.Tensor:
        """Return the (1, dimensions) mean vector of the 10 s windows of `wavs`, (1, samples)."""
        windows = self._network._get_all_clips(wavs[0])
        latents = [self._latents(self._stem(self._mel(window))[None]) for window in windows]
        return torch.stack(latents).mean(dim=0)

    def can_overlap(self, samples: int) -> bool:
        """Return whether `overlapping_windows` can take a clip of this many samples.

        It needs exactly two windows, of which the second repeats whole tokens of the first.
        """
        shift, rest = divmod(samples - self._window_samples, SAMPLES_PER_TOKEN)
        edges = 2 * (REACH_TOKENS + STEM_REACH_TOKENS)
        return rest == 0 and 0 < shift < self._window_samples // SAMPLES_PER_TOKEN - edges

    def overlapping_windows(self, wavs: torch.Tensor) -> torch.Tensor:
        """Return what `separate_windows` does, for a clip that passes `can_overlap`.

        The library fills window two from the clip's start, so most tokens can be reused.
        """
        first_mel, second_mel = map(self._mel, self._network._get_all_clips(wavs[0]))
        first = self._stem(first_mel)
        shift = (wavs.shape[1] - self._window_samples) // SAMPLES_PER_TOKEN
        head, tail = shift + REACH_TOKENS, REACH_TOKENS
        # The two ends run as one piece, with margins that absorb the seam.
        head_mel = second_mel[:, : (head + STEM_REACH_TOKENS) * FRAMES_PER_TOKEN]
        tail_mel = second_mel[:, -(tail + STEM_REACH_TOKENS) * FRAMES_PER_TOKEN :]
        ends = self._stem(torch.cat([head_mel, tail_mel], dim=1))
        second = torch.cat([ends[:head], first[REACH_TOKENS : -(shift + tail)], ends[-tail:]])
        return self._latents(torch.stack([first, second])).mean(dim=0, keepdim=True)

    def _mel(self, window: torch.Tensor) -> torch.Tensor:
        features = self._muq.preprocessing(window[None], features=["melspec_2048"])
        return self._muq.normalize(features)["melspec_2048"][0]

    @cached_property
    def _blocks(self) -> list[list[Any]]:
        """Build the stem's layers on first use, so that an unknown network only fails the check."""
        return [
            [convolution(getattr(block, f"conv{n}"), getattr(block, f"bn{n}")) for n in (1, 2, 3)]
            for block in self._muq.conv.conv
        ]

    def _stem(self, mel: torch.Tensor) -> torch.Tensor:
        """Turn a (bands, frames) mel spectrogram into (tokens, width)."""
        x = mel[..., None]
        for first, second, shortcut in self._blocks:
            x = second(first(x).relu_()).add_(shortcut(x)).relu_()
        return self._muq.conv.linear(x.permute(1, 2, 0).flatten(1))

    def _latents(self, tokens: torch.Tensor) -> torch.Tensor:
        """Run the library's layers that follow the stem, except its unused prediction head."""
        mulan = self._network.mulan
        with _FasterKernels():
            layers = self._muq.conformer(tokens, output_hidden_states=True).hidden_states
        hidden = mulan.audio.transformer(mulan.audio.proj(layers[mulan.audio.use_layer_idx]))
        return mulan._norm_latents(mulan.audio_to_latents(hidden.mean(dim=-2)))
