"""A user's own effect. A setting is their function(audio, sample_rate, strength)."""

import ast
from typing import Annotated

import numpy as np
import scipy  # loads its modules on first use
from pydantic import BeforeValidator

from dsp.signals import Samples
from reproduce.effects.base import CURVE_HZ, EXCERPT_RATE_HZ, Apply, Effect, gain_curve
from reproduce.errors import InputError, describe_with_location
from reproduce.io.files import digest
from reproduce.io.user_code import load_function, seeded

FLOOR_DB = -60.0
TRIED_STRENGTHS = (0.2, 0.6, 1.0)


class _Function:
    """The function named by `spec`, tried on noise so that a fault shows before a model loads."""

    def __init__(self, spec: str) -> None:
        self._spec = spec
        try:
            self._function, file = load_function(spec)
        except InputError:
            raise
        except (Exception, SystemExit) as error:
            raise self._error(f"failed to load with {describe_with_location(error)}") from error
        noise = np.random.default_rng(0).normal(0, 0.1, (2, 3 * EXCERPT_RATE_HZ))
        *tried, again = (self.apply(noise, EXCERPT_RATE_HZ, s) for s in (*TRIED_STRENGTHS, 1.0))
        if tried[-1].shape != again.shape or not np.allclose(tried[-1], again, atol=1e-5):
            raise self._error("gives another result on a second call. Seed it, or reset its state")
        spectra_db = np.array([_spectrum_db(each) for each in tried])
        gains_db = np.maximum(spectra_db - _spectrum_db(noise), FLOOR_DB)
        self.gain_db = gains_db[-1]
        # The gains reveal an edit to a module that the function imports. They are rounded to
        # 0.1 dB, so that all machines agree on them.
        coarse = np.round(10 * gains_db[:, ::10]).astype(int).ravel().tolist()
        source = file.read_bytes() if file and file.suffix == ".py" else b""
        code = ast.unparse(ast.parse(source))  # without its comments and layout
        self.identity = (spec.rpartition(":")[2], digest(code), *coarse)

    def apply(self, samples: Samples, sample_rate: int, strength: float) -> Samples:
        """Return the function's checked result for a float32 copy of (channels, frames)."""
        try:
            with seeded(0):
                result = self._function(np.array(samples, "f4", order="C"), sample_rate, strength)
            output = np.asarray(result if hasattr(result, "__array__") else None)
        except (Exception, SystemExit) as error:
            raise self._error(f"failed with {describe_with_location(error)}") from error
        if output.dtype.kind != "f":
            kind = f"{output.dtype} samples" if output.ndim else type(result).__name__
            raise self._error(f"returned {kind}. It must return an array of floats")
        if output.shape not in ((1, samples.shape[1]), (2, samples.shape[1])):
            raise self._error(
                f"returned the shape {output.shape} for audio of {samples.shape}. It must return "
                "(channels, frames), with one or two channels and as many frames as it was given"
            )
        if not (np.abs(output) <= np.finfo(np.float32).max).all():
            raise self._error("returned NaN or infinite samples")
        return output.astype(np.float64)

    def _error(self, fault: str) -> InputError:
        return InputError(f"The effect {self._spec} {fault}.")


def _spectrum_db(samples: Samples) -> Samples:
    hertz, power = scipy.signal.welch(samples, EXCERPT_RATE_HZ, nperseg=2048)
    return np.asarray(10 * np.log10(np.interp(CURVE_HZ, hertz, power.mean(axis=0)) + 1e-30))


def _names_a_function(spec: object) -> str:
    if not isinstance(spec, str) or not all(spec.rpartition(":")):
        raise ValueError("expected file.py:function")
    return spec


def _renderer(samples: Samples, sample_rate: int) -> Apply:
    return lambda function, strength: function.apply(samples, sample_rate, strength)


EFFECT = Effect(
    name="custom",
    label="custom",
    schema=Annotated[str, BeforeValidator(_names_a_function)],
    values=_Function,
    renderer=_renderer,
    curve=lambda function: gain_curve("Change to white noise (dB)", function.gain_db),
    revision=None,  # no hash covers all that a user's code depends on
    identity=lambda function: function.identity,
)
