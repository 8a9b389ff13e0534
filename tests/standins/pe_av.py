"""A small seeded PE-AV model with its processor, as `save_pretrained` leaves them."""

import transformers as library

from reproduce.io.user_code import seeded


def write_pe_av(folder, tokenizer):
    text = {"hidden_size": 32, "intermediate_size": 32}
    text |= {"num_hidden_layers": 1, "num_attention_heads": 2}
    small = text | {"head_dim": 16}
    codec = {"encoder_hidden_size": 2, "decoder_hidden_size": 16, "codebook_dim": 4}
    vision = {"architecture": "test_vit", "num_classes": 8, "num_labels": 8, "global_pool": "avg"}
    towers = {"audio_config": small | {"dac_config": codec}}
    towers |= {"video_config": small | {"vision_config": vision}}
    tokens = {f"{kind}_token_id": 0 for kind in ("pad", "bos", "eos", "cls", "sep")}
    config = library.PeAudioVideoConfig(
        text_config=text | tokens | {"vocab_size": len(tokenizer)},
        audio_video_config=small | towers,
    )
    with seeded(0):
        library.PeAudioVideoModel(config).save_pretrained(folder)
    readers = library.PeAudioFeatureExtractor(), library.PeVideoVideoProcessor()
    library.PeAudioVideoProcessor(*readers, tokenizer).save_pretrained(folder)
    return folder
