"""The models with pinned weights: what to download, and how each behaves.

The Dockerfile copies this file on its own, so it must import nothing of the project.
The checkpoints' revisions and hashes come from other public projects; see docs/models.md.
"""

from dataclasses import dataclass


@dataclass(frozen=True)
class HubFiles:
    """The files `names` of a Hugging Face repository, at the commit `revision` (None: main)."""

    repo: str
    revision: str | None
    names: tuple[str, ...]


@dataclass(frozen=True)
class CatalogEntry:
    """All that is known of a model with pinned weights, without downloading or loading it."""

    name: str
    label: str  # as figures and the page show it
    colour: str  # in every figure; these four are from Okabe and Ito's colour-blind-safe palette
    marker: str  # a Matplotlib marker
    adapter: str  # a module of reproduce.models.libraries
    revision: str  # changes with that module's output; see "Revisions" in docs/development.md
    library: str  # as pip names it
    import_name: str
    library_version: str
    checkpoint: HubFiles
    sha256: str  # of the checkpoint
    size_gb: float
    support: tuple[HubFiles, ...]  # configurations and tokenizers, but never weights
    licence: str
    window_s: float  # the length of audio that the network takes at once
    non_commercial: bool = False
    crops_at_random: bool = False  # its library takes a random window of a longer clip
    text_depends_on_batch: bool = False  # a text's vector changes with the texts beside it


_TOKENIZER = ("config.json", "tokenizer.json", "tokenizer_config.json")
_BYTE_PAIRS = (*_TOKENIZER, "vocab.json", "merges.txt")
ROBERTA = HubFiles(
    "FacebookAI/roberta-base", "e2da8e2f811d1448a5b465c236feacd80ffbac7b", _BYTE_PAIRS
)
GPT2 = HubFiles("openai-community/gpt2", "607a30d783dfa663caf39e06633721c8d4cfcd7e", _BYTE_PAIRS)
XLM_ROBERTA = HubFiles(
    "FacebookAI/xlm-roberta-base",
    "e73636d4f797dec63c3081bb6ed5c7b0bb3f2089",
    (*_TOKENIZER, "sentencepiece.bpe.model"),
)
MULAN = HubFiles(
    "OpenMuQ/MuQ-MuLan-large", "2e01c796b71dca71b45251384c04cd7b237c9020", ("config.json",)
)
MUQ = HubFiles(
    "OpenMuQ/MuQ-large-msd-iter", "0562a57814f6f8bbd9fdea0a25921a2fce1a841a", ("config.json",)
)

_ENTRIES = (
    CatalogEntry(
        name="laion-clap",
        label="LAION-CLAP",
        colour="#0072B2",
        marker="o",
        adapter="laion",
        revision="e1e0db13b9b840b4929949546af107c4b6ae32dbe48ba918b9e5932901d12fc1",
        library="laion-clap",
        import_name="laion_clap",
        library_version="1.1.7",
        checkpoint=HubFiles(
            "lukewys/laion_clap",
            "b3708341862f581175dba5c356a4ebf74a9b6651",
            ("630k-audioset-best.pt",),
        ),
        sha256="8053c9775516af2f4902e1e8281e356cc1bf7a85e8b761908170767b77c3f037",
        size_gb=1.86,
        support=(ROBERTA,),
        licence="CC0 (code; weights unconfirmed)",
        window_s=10,
        crops_at_random=True,
    ),
    CatalogEntry(
        name="ms-clap",
        label="MS-CLAP",
        colour="#E69F00",
        marker="s",
        adapter="microsoft",
        revision="0a45e387deea4fd6da61e3986dc3010935dd8e308fb9f9083cec5cfc5b45a3ff",
        library="msclap",
        import_name="msclap",
        library_version="1.3.4",
        checkpoint=HubFiles(
            "microsoft/msclap",
            "c47d441165daa21986ead0850660917636a81775",
            ("CLAP_weights_2023.pth",),
        ),
        sha256="2cef4016d47d00eb28d153d522f397222057f95000e9bad6b9583c631284a1e6",
        size_gb=0.69,
        support=(GPT2,),
        licence="MS-PL (unconfirmed)",
        window_s=7,
        crops_at_random=True,
    ),
    CatalogEntry(
        name="muq-mulan",
        label="MuQ-MuLan",
        colour="#009E73",
        marker="^",
        adapter="mulan",
        revision="297db40efeb9a383f0a3d7c924dd94f29040fbe4528675c5f1dd3000fd28a9d0",
        library="muq",
        import_name="muq",
        library_version="0.1.0",
        checkpoint=HubFiles(MULAN.repo, MULAN.revision, ("pytorch_model.bin",)),
        sha256="d42ae3f7cb9b66759ee0089ddc70e2f28b130c2d8ba621457358272d32dd0444",
        size_gb=2.65,
        support=(MULAN, MUQ, XLM_ROBERTA),
        licence="CC BY-NC 4.0",
        window_s=10,
        non_commercial=True,
        text_depends_on_batch=True,
    ),
    CatalogEntry(
        name="openflam",
        label="OpenFLAM",
        colour="#CC79A7",
        marker="D",
        adapter="flam",
        revision="13048beda66a45f9b0ee64421a4351dd7d8cfa07f49ef539d3509d9b610450e7",
        library="openflam",
        import_name="openflam",
        library_version="1.0.2",
        checkpoint=HubFiles("kechenadobe/OpenFLAM", None, ("open_flam_oct17.pth",)),
        sha256="0f7329b67ad6c3b3a31d5bbb30e91c74dcf7b9007f78d9d7af0bcc643bed1054",
        size_gb=0.79,
        support=(ROBERTA,),
        licence="Adobe Research License",
        window_s=10,
        non_commercial=True,
    ),
)
CATALOG = {entry.name: entry for entry in _ENTRIES}
