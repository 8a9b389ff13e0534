"""MuQ-MuLan's audio embedding with less arithmetic in its convolution stem.

The stem turns every four mel frames into a token. Both fast paths take and return what the
library's forward pass does: (1, samples) and (1, dimensions).

See Lavin and Gray, "Fast Algorithms for Convolutional Neural Networks" (2016). A 4x4 tile of
outputs takes 36 products in place of 144, or 81 at stride 2. Arrays are (bands, frames, channels).
"""

import math
from collections.abc import Callable
from functools import cached_property, partial
from typing import Any

import torch
from torch.nn import functional
from torch.overrides import TorchFunctionMode

FRAMES_PER_TOKEN = 4
SAMPLES_PER_TOKEN = 960
STEM_REACH_TOKENS = 3  # a token sees 9 mel frames to either side
REACH_TOKENS = 4  # and through the STFT, 9 * 240 + 1,024 samples
# With AVX2 alone, oneDNN is no faster than the BLAS, and far slower on the widest layers.
PREFERS_ONEDNN = torch.backends.cpu.get_cpu_capability() == "AVX512"
TILE = 4  # Winograd's method computes 4x4 outputs at a time
POINTS = (0.0, 1.0, -1.0, 2.0, -0.5)  # interpolation points with little rounding error
TILES_PER_PRODUCT = 192  # enough for an efficient matrix product, in buffers that stay small

Matrices = tuple[torch.Tensor, torch.Tensor, torch.Tensor]  # for inputs, weights and outputs
Layer = Callable[[torch.Tensor], torch.Tensor]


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
    """Replaces torch's `linear` and `conv1d` by ours, on the thread that enters it."""

    def __torch_function__(self, func: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        faster: dict[Any, Any] = {functional.linear: linear, functional.conv1d: _conv1d}
        return faster.get(func, func)(*args, **(kwargs or {}))


def convolution(conv: Any, norm: Any) -> Layer:
    """Return a function of (bands, frames, channels) that equals `norm(conv(x))` in eval mode.

    `conv` is a padded 3x3 Conv2d of stride 1 or 2, and `norm` is the BatchNorm2d that follows it.
    """
    scale = norm.weight.double() / (norm.running_var.double() + norm.eps).sqrt()
    weight = conv.weight * scale[:, None, None, None]
    bias = ((conv.bias - norm.running_mean) * scale + norm.bias).float()
    if conv.in_channels == 1:  # too few products to be worth a transform
        return partial(_direct, weight.flatten(1).T.float(), bias, conv.stride[0])
    return Winograd(weight, bias, conv.stride[0])


def _direct(weight: torch.Tensor, bias: torch.Tensor, stride: int, x: torch.Tensor) -> torch.Tensor:
    patches = functional.pad(x[..., 0], (1, 1, 1, 1)).unfold(0, 3, stride).unfold(1, 3, stride)
    return functional.linear(patches.flatten(2), weight.T, bias)


def _toom_cook(taps: int) -> Matrices:
    """Return matrices for which `outputs @ ((weights @ g) * (inputs @ x))` correlates x with g."""
    size = TILE + taps - 1

    def evaluation(terms: int) -> torch.Tensor:
        rows = [[point**power for power in range(terms)] for point in POINTS[: size - 1]]
        return torch.tensor([*rows, [0] * (terms - 1) + [1]], dtype=torch.float64)

    return evaluation(size).inverse().T, evaluation(taps), evaluation(TILE).T


def _strided() -> Matrices:
    """Return the matrices for stride 2: outer taps meet even inputs, the middle tap odd ones."""
    inputs, weights, outputs = _toom_cook(taps=2)
    samples, taps, same = (torch.eye(n, dtype=torch.float64) for n in (2 * TILE + 1, 3, TILE))
    return (
        torch.cat([inputs @ samples[::2], samples[1::2]]),
        torch.cat([weights @ taps[::2], taps[[1] * TILE]]),
        torch.cat([outputs, same], dim=1),
    )


class Winograd:
    """A padded 3x3 convolution, called on (bands, frames, input channels).

    `weight` is float64 (output channels, input channels, 3, 3), and `stride` is 1 or 2.
    """

    def __init__(self, weight: torch.Tensor, bias: torch.Tensor, stride: int) -> None:
        inputs, weights, outputs = {1: _toom_cook(taps=3), 2: _strided()}[stride]
        self._inputs, self._outputs = inputs.float(), outputs.float()
        self._bias, self._stride = bias, stride
        taps = weight.permute(2, 3, 1, 0).flatten(0, 1).contiguous()
        self._weights = torch.stack(
            [torch.tensordot(row, taps, 1).float() for row in torch.kron(weights, weights)]
        )

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        size, step = len(self._inputs), TILE * self._stride
        bands, frames = (math.ceil(length / self._stride) for length in x.shape[:2])
        rows, columns = math.ceil(bands / TILE), math.ceil(frames / TILE)
        group = min(columns, math.ceil(TILES_PER_PRODUCT / rows))
        channels = len(self._bias)

        y = x.new_empty(rows * TILE, columns * TILE, channels)
        tiles = x.new_empty(group, rows, size, size * x.shape[2])
        products = x.new_empty(size * size * group * rows * channels)
        for start in range(0, columns, group):
            count = min(group, columns - start)
            for index in range(count):
                self._transform_column(x, (start + index) * step - 1, tiles[index])
            factors = tiles[:count].view(count * rows, size * size, -1).transpose(0, 1)
            product = products[: size * size * count * rows * channels]
            torch.bmm(factors, self._weights, out=product.view(size * size, -1, channels))
            for index, column in enumerate(product.view(size * size, count, -1).unbind(1)):
                left = (start + index) * TILE
                self._restore_column(column, y[:, left : left + TILE])
        return y[:bands, :frames]

    def _transform_column(self, x: torch.Tensor, left: int, tiles: torch.Tensor) -> None:
        """Fill `tiles` from the frames that start at `left`. Those outside x count as zeros."""
        rows, size, _ = tiles.shape
        step, skipped = TILE * self._stride, max(0, -left)
        strip = x[:, left + skipped : left + size]
        in_time = x.new_empty((rows - 1) * step + size, size, x.shape[2])
        in_time[0] = in_time[1 + len(x) :] = 0
        matrix = self._inputs[:, skipped : skipped + strip.shape[1]]
        torch.bmm(matrix.expand(len(x), -1, -1), strip, out=in_time[1 : 1 + len(x)])
        overlapping = in_time.flatten(1).unfold(0, size, step).transpose(1, 2)
        torch.bmm(self._inputs.expand(rows, -1, -1), overlapping, out=tiles)

    def _restore_column(self, products: torch.Tensor, y: torch.Tensor) -> None:
        size = len(self._inputs)
        in_time = torch.bmm(self._outputs.expand(size, -1, -1), products.unflatten(0, (size, size)))
        tiles = (self._outputs @ in_time.flatten(1)).view(TILE, TILE, -1, len(self._bias))
        torch.add(tiles.permute(2, 0, 1, 3), self._bias, out=y.unflatten(0, (-1, TILE)))
