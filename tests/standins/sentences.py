"""A small seeded sentence encoder with a tokenizer of letters, as `save_pretrained` leaves it."""

from string import ascii_lowercase

import numpy as np
import torch
import transformers as library
from tokenizers import Tokenizer, models, pre_tokenizers, processors

TOKENS = ["<s>", "<pad>", "</s>", "<unk>", *ascii_lowercase, *(f"##{c}" for c in ascii_lowercase)]


def write_sentences(folder, model_type="mpnet", seed=0):
    """Return the network that is saved in `folder`, and its tokenizer."""
    tokenizer = Tokenizer(models.WordPiece({t: i for i, t in enumerate(TOKENS)}, unk_token="<unk>"))
    tokenizer.pre_tokenizer = pre_tokenizers.Whitespace()
    ends = [("<s>", 0), ("</s>", 2)]
    tokenizer.post_processor = processors.TemplateProcessing("<s> $A </s>", special_tokens=ends)
    sizes = {"hidden_size": 16, "num_hidden_layers": 1, "num_attention_heads": 2}
    config = library.AutoConfig.for_model(
        model_type, vocab_size=len(TOKENS), pad_token_id=1, max_position_embeddings=66, **sizes
    )
    network = library.AutoModel.from_config(config).eval()
    # By name, as releases of the library make their parameters in different orders.
    for name, parameter in network.named_parameters():
        values = np.random.default_rng([seed, *name.encode()]).normal(0, 0.3, parameter.shape)
        parameter.data = torch.from_numpy(values).float()
    network.save_pretrained(folder)
    tokenizer.save(str(folder / "tokenizer.json"))
    return network, tokenizer
