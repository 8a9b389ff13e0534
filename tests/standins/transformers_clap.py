"""A small seeded ClapModel with a tokenizer of single bytes, as `save_pretrained` leaves them."""

import json
import shutil
from pathlib import Path

import soundfile
import torch
import transformers as library
from tokenizers.pre_tokenizers import ByteLevel

from reproduce.io.user_code import seeded

CLAPS = Path(__file__).parents[1] / "inputs/clap"


def copy_of(name, parent, without=""):
    """A copy of a stored model, less the files that match the patterns in `without`."""
    ignore = shutil.ignore_patterns(*without.split())
    return shutil.copytree(
        CLAPS / name, parent / name, ignore=ignore, copy_function=shutil.copyfile
    )


def edit_json(path, **changes):
    path.write_text(json.dumps(json.loads(path.read_bytes()) | changes))


def write_clap(folder, fused=False, seed=0, window_s=10, full_size=False):
    folder.mkdir(parents=True, exist_ok=True)
    tokens = ["<s>", "<pad>", "</s>", "<unk>", "<mask>", *sorted(ByteLevel.alphabet())]
    vocabulary, merges = folder / "vocab.json", folder / "merges.txt"
    vocabulary.write_text(json.dumps({token: index for index, token in enumerate(tokens)}))
    merges.write_text("#version: 0.2\n")
    tokenizer = library.RobertaTokenizerFast(str(vocabulary), str(merges))
    extractor = library.ClapFeatureExtractor(
        truncation="fusion" if fused else "rand_trunc", max_length_s=window_s
    )
    library.ClapProcessor(extractor, tokenizer).save_pretrained(folder)
    text = {"vocab_size": len(tokens), "hidden_size": 32, "intermediate_size": 32}
    text |= {"num_hidden_layers": 2, "num_attention_heads": 2, "max_position_embeddings": 66}
    audio = {"patch_embeds_hidden_size": 8, "hidden_size": 64, "depths": [1] * 4}
    audio |= {"num_attention_heads": [1] * 4, "enable_fusion": fused}
    if full_size:  # the library's defaults are HTSAT-tiny and RoBERTa-base
        text, audio = {}, {"enable_fusion": fused}
    config = library.ClapConfig(text_config=text, audio_config=audio, projection_dim=32)
    with seeded(seed):
        model = library.ClapModel(config)
        # The library's initial weights give nearly one vector for all texts.
        for parameter in model.parameters():
            if parameter.ndim > 1:
                parameter.data.normal_(0, parameter[0].numel() ** -0.5)
    model.save_pretrained(folder)
    return folder


class Vendor:
    """The library's own batched calls."""

    def __init__(self, folder):
        self.model = library.ClapModel.from_pretrained(folder).eval()
        self.processor = library.ClapProcessor.from_pretrained(folder)

    @torch.no_grad()
    def files(self, paths):
        clips = [soundfile.read(path, dtype="float32")[0] for path in paths]
        inputs = self.processor.feature_extractor(clips, sampling_rate=48_000, return_tensors="pt")
        return self.model.get_audio_features(**inputs).numpy()

    @torch.no_grad()
    def text(self, texts):
        inputs = self.processor.tokenizer(texts, padding=True, return_tensors="pt")
        return self.model.get_text_features(**inputs).numpy()
