"""A clip: audio that gets one embedding, and is known by what made it."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

from reproduce.io.audio import Audio, AudioFile, checked_track, decoder_revision, read_audio
from reproduce.io.files import digest

USUAL_S = 11.0  # no clip of an effect is longer


@dataclass(frozen=True)
class Clip:
    """Audio that is rendered only if its embedding is missing.

    Samples differ between processors in their last bits, so a clip is known by what made it.
    """

    recipe: str  # hash of the source file, settings and strength; also seeds a random crop
    render: Callable[[], Audio]  # on any thread, unless `revision` is None
    revision: str | None = ""  # of the code that renders it; None for a user's code
    duration_s: float = USUAL_S  # about; fewer long ones are prepared at once

    def crop_seed(self, run_seed: int) -> int:
        """Return the seed of this clip's random crop in a run with `run_seed`."""
        return int(digest(run_seed, self.recipe)[:8], 16)


def file_clip(file: AudioFile) -> Clip:
    """Return the whole of `file`, as it is, as a clip."""
    render, duration_s = partial(read_audio, file), checked_track(file.path, file.sha256).duration_s
    return Clip(digest("file", file.sha256), render, decoder_revision(file), duration_s)
