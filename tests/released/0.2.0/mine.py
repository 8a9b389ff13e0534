import numpy as np


class Height:
    sample_rate, window_s, fingerprint = 16_000, 4, "v1"

    def embed_audio(self, clips):
        return [[np.diff(clip).std() / (clip.std() + 1e-3), clip.std(), 1.0] for clip in clips]

    def embed_text(self, texts):
        return [[1.0 if "bright" in text else -1.0, len(text) / 20, 0.0] for text in texts]


def factory():
    return Height()
