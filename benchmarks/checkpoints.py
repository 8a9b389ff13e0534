"""Which checkpoint each split picks, for a small model that overfits the export's pairs.

It needs torch, transformers and librosa, and about 6 GB of temporary files. The model and its
learning rate were chosen on `validation`: do not adjust them to the scores on `test`.
"""

import json
import subprocess
import sys
from collections.abc import Iterator
from itertools import combinations, pairwise, product
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any, NamedTuple

import librosa
import numpy as np
import pandas as pd
import soundfile
import torch
import transformers

from reproduce.datasets.suite import task_ratings
from reproduce.metrics.pairing import mean_accuracy
from reproduce.metrics.resampling import Draws, differences
from reproduce.metrics.suite import suite_draws
from reproduce.models.text_models import PINNED

SPLITS, TASKS = ("train", "validation", "test"), ["eq", "reverb"]
SEEDS, EPOCHS = range(5), (0, 1, 2, 3, 5, 10, 20, 50, 150)
TEXT_MODEL = "sentence-transformers/all-mpnet-base-v2"
TEXT_REVISION = PINNED[TEXT_MODEL]
RATE_HZ, FRAME, BANDS = 44_100, 2048, 64
HIDDEN, DIMENSIONS, BATCH, LEARNING_RATE, TEMPERATURE = 256, 64, 64, 1e-3, 0.1
MAX_DIFFERENCE = 1e-9  # between a limit of ours and that of `compare`


class Features(NamedTuple):
    """What the fixed front ends make of an export: a row for each id."""

    clips: pd.DataFrame
    texts: pd.DataFrame


def reproduce(folder: Path, *arguments: str | Path, allowed: tuple[int, ...] = (0,)) -> str:
    """Run the command in `folder` and return its output. Exit on a status not `allowed`."""
    command = [sys.executable, "-m", "reproduce", *arguments]
    done = subprocess.run(command, cwd=folder, capture_output=True, text=True, check=False)
    if done.returncode not in allowed:
        raise SystemExit(done.stdout + done.stderr)
    return done.stdout


def clip_features(export: Path) -> pd.DataFrame:
    """Return the mean and the standard deviation of each log-mel band, for each clip."""
    filters = torch.tensor(librosa.filters.mel(sr=RATE_HZ, n_fft=FRAME, n_mels=BANDS))
    window, rows = torch.hann_window(FRAME), {}
    for key, file in pd.read_csv(export / "clips.csv").to_numpy():
        samples = torch.tensor(soundfile.read(export / file, dtype="float32")[0])
        spectra = torch.fft.rfft(samples.unfold(0, FRAME, FRAME // 2) * window)
        bands = torch.log((spectra.real**2 + spectra.imag**2) @ filters.T + 1e-6)
        rows[key] = torch.cat([bands.mean(0), bands.std(0)]).numpy()
    return pd.DataFrame.from_dict(rows, orient="index")


def text_features(export: Path) -> pd.DataFrame:
    """Return the frozen sentence vector of each text."""
    texts = pd.read_csv(export / "texts.csv", keep_default_na=False)
    tokenizer = transformers.AutoTokenizer.from_pretrained(TEXT_MODEL, revision=TEXT_REVISION)
    network = transformers.AutoModel.from_pretrained(TEXT_MODEL, revision=TEXT_REVISION)
    tokens = tokenizer(list(texts["text"]), padding=True, return_tensors="pt")
    with torch.no_grad():
        sums = (network(**tokens).last_hidden_state * tokens["attention_mask"][..., None]).sum(1)
    return pd.DataFrame(torch.nn.functional.normalize(sums).numpy(), texts["id"])


class Head:
    """Some `layers`, on features that are standardised as those `seen` were."""

    def __init__(self, seen: pd.DataFrame, *layers: Any) -> None:
        rows = torch.tensor(seen.to_numpy())
        self._mean = rows.mean(0)
        self._deviation = (rows - self._mean).std()  # one for all, as some features are constant
        self.layers = torch.nn.Sequential(*layers)

    def __call__(self, features: pd.DataFrame) -> Any:
        standard = (torch.tensor(features.to_numpy()) - self._mean) / self._deviation
        return torch.nn.functional.normalize(self.layers(standard))


def batches(pairs: pd.DataFrame) -> list[list[int]]:
    """Return an epoch's batches of rows, each of one effect on one recording, as we advise."""
    shuffled = pairs.iloc[torch.randperm(len(pairs)).tolist()].drop_duplicates("clip_id")
    groups = [list(rows.index) for _, rows in shuffled.groupby(["effect", "source"])]
    found = [rows[start : start + BATCH] for rows in groups for start in range(0, len(rows), BATCH)]
    return [found[place] for place in torch.randperm(len(found))]


def train(features: Features, pairs: pd.DataFrame, seed: int) -> Iterator[tuple[int, Head, Head]]:
    """Learn `pairs` with CLAP's loss, and yield the audio and text heads at each of EPOCHS."""
    torch.manual_seed(seed)
    clips, texts = features.clips.loc[pairs["clip_id"]], features.texts.loc[pairs["text_id"]]
    audio = Head(clips, torch.nn.Linear(clips.shape[1], DIMENSIONS))
    hidden = torch.nn.Linear(texts.shape[1], HIDDEN)
    text = Head(texts, hidden, torch.nn.ReLU(), torch.nn.Linear(HIDDEN, DIMENSIONS))
    weights = [*audio.layers.parameters(), *text.layers.parameters()]
    optimiser = torch.optim.Adam(weights, LEARNING_RATE, fused=True)
    for epoch in range(EPOCHS[-1] + 1):
        if epoch in EPOCHS:
            yield epoch, audio, text
        for batch in batches(pairs):
            logits = audio(clips.iloc[batch]) @ text(texts.iloc[batch]).T
            logits = logits / TEMPERATURE
            loss = -(logits.log_softmax(0) + logits.log_softmax(1)).diagonal().mean() / 2
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()


def save_checkpoints(folder: Path, features: dict[str, Features]) -> None:
    """Train for each seed, and write every checkpoint's vectors for each split of `features`."""
    pairs = pd.read_csv(folder / "train" / "pairs.csv")
    for seed in SEEDS:
        for epoch, audio, text in train(features["train"], pairs, seed):
            for split, (clips, texts) in features.items():
                rows = torch.cat([audio(clips), text(texts)]).detach().numpy()
                vectors = dict(zip([*clips.index, *texts.index], rows, strict=True))
                np.savez(folder / split / f"{name(seed, epoch)}.npz", **vectors)


def name(seed: int, epoch: int) -> str:
    """Return the name of a checkpoint's file of vectors, without its suffix."""
    return f"seed{seed}-epoch{epoch}"


def model(seed: int, epoch: int) -> str:
    """Return the name of a checkpoint in a result folder."""
    return f"vectors:{name(seed, epoch)}"


def run_folder(folder: Path, split: str, seed: int) -> Path:
    """Return the result folder of one seed's checkpoints on `split`."""
    return folder / "runs" / f"{split}-{seed}"


def score(folder: Path, split: str, seed: int) -> pd.DataFrame:
    """Run the suite on one seed's checkpoints, and return their accuracy by epoch and task."""
    out = run_folder(folder, split, seed)
    files = [f"--model={model(seed, epoch)}.npz" for epoch in EPOCHS]
    reproduce(folder / split, "suite", *files, "--split", split, "--out", out)
    table = pd.read_csv(out / "tables" / "suite.csv")
    table["epoch"] = table["model"].map({model(seed, epoch): epoch for epoch in EPOCHS})
    return table.pivot(index="epoch", columns="task", values="accuracy")


def accuracies(folder: Path, seed: int) -> pd.DataFrame:
    """Return by epoch the mean of TASKS on each split, and `overall` on test."""
    tables = {split: score(folder, split, seed) for split in SPLITS}
    means = {split: table[TASKS].mean(axis=1) for split, table in tables.items()}
    return pd.DataFrame(means | {"overall": tables["test"]["overall"]})


def picks(curves: pd.DataFrame) -> pd.DataFrame:
    """Return the epoch that each rule picks from one seed's `accuracies`, and its test scores."""
    epochs = {
        "by train": curves["train"].idxmax(),
        "by validation": curves["validation"].idxmax(),
        "last": EPOCHS[-1],
        "best test": curves["test"].idxmax(),
        "best overall": curves["overall"].idxmax(),
    }
    chosen = curves.loc[list(epochs.values()), ["test", "overall"]].reset_index()
    return chosen.set_axis(list(epochs))


def checkpoint_draws(folder: Path, split: str) -> dict[str, dict[str, Draws]]:
    """Return each checkpoint's bootstrap draws on TASKS, and on their mean."""
    draws = {}
    for seed in SEEDS:
        file = run_folder(folder, split, seed) / "scores" / "suite.csv.gz"
        scores = pd.read_csv(file, keep_default_na=False, dtype={"version": str})
        for each, rows in scores[scores["task"].isin(TASKS)].groupby("model"):
            tasks = suite_draws(rows, task_ratings)
            draws[str(each)] = tasks | {"mean": mean_accuracy(list(tasks.values()))}
    return draws


def half_widths(folder: Path, split: str) -> pd.DataFrame:
    """Return the quartiles of the half-widths of paired 95% intervals, by kind of pair and task.

    `compare` gives no interval for the mean of TASKS, and takes seconds for each pair. So they
    come from its draws, and one pair is checked against the command.
    """
    draws = checkpoint_draws(folder, split)
    seed_pairs = list(combinations(SEEDS, 2))
    kinds = {
        "neighbours": [(model(s, a), model(s, b)) for s in SEEDS for a, b in pairwise(EPOCHS)],
        "two seeds, one epoch": [
            (model(s, epoch), model(t, epoch)) for (s, t), epoch in product(seed_pairs, EPOCHS[1:])
        ],
        "unrelated": [(model(s, 0), model(t, EPOCHS[-1])) for s, t in seed_pairs],
    }
    table = pd.concat(
        differences(draws[base], draws[new], ["task"]).assign(kind=kind)
        for kind, pairs in kinds.items()
        for base, new in pairs
    )
    check_against_compare(run_folder(folder, split, SEEDS[0]), *kinds["neighbours"][0], table)
    table["half_width"] = (table["high"] - table["low"]) / 2
    return table.groupby(["kind", "task"])["half_width"].describe()[["count", "25%", "50%", "75%"]]


def check_against_compare(run: Path, base: str, new: str, table: pd.DataFrame) -> None:
    """Exit unless `table` starts with the intervals that `compare` gives for `base` and `new`."""
    options = ["--base-model", base, "--new-model", new, "--format", "json"]
    printed = reproduce(run, "compare", run, run, *options, allowed=(0, 1))  # 1 is a regression
    theirs = pd.DataFrame(json.loads(printed)["differences"]).set_index("part").loc[TASKS]
    ours, limits = table[: len(TASKS)], ["low", "high"]
    if not np.allclose(ours[limits], theirs[limits], rtol=0, atol=MAX_DIFFERENCE):
        raise SystemExit("The intervals differ from those of `compare`.")


def show(title: str, table: pd.DataFrame) -> None:
    """Print `table` under `title`."""
    print(f"{title}\n{table.round(3).to_string()}\n", flush=True)


def report(folder: Path) -> None:
    """Score the checkpoints in `folder`, and print what each split picks and can tell apart."""
    curves = {seed: accuracies(folder, seed) for seed in SEEDS}
    chosen = pd.concat({seed: picks(each) for seed, each in curves.items()}, names=["seed", "rule"])
    print("Each split's score is the mean of eq and reverb. `overall` is that of test.\n")
    show("Scores, as a mean over seeds", pd.concat(curves).groupby("epoch").mean())
    show("Each rule's checkpoint", chosen)
    show("As a mean over seeds", chosen.groupby("rule", sort=False)[["test", "overall"]].mean())
    for split in ("validation", "test"):
        show(f"Half-widths of paired 95% intervals on {split}", half_widths(folder, split))
    words = pd.read_csv(run_folder(folder, "validation", SEEDS[0]) / "tables" / "suite_words.csv")
    listeners = words[words["task"] == "eq"].groupby("descriptor")["listeners"].first()
    print(f"{sum(listeners == 2)} of validation's {len(listeners)} EQ words rest on two listeners.")


def main() -> None:
    """Export each split to a temporary folder, train, and print the report."""
    with TemporaryDirectory() as temporary:
        folder, features = Path(temporary), {}
        for split in SPLITS:
            reproduce(folder, "export", "--split", split, split)
            features[split] = Features(clip_features(folder / split), text_features(folder / split))
        save_checkpoints(folder, features)
        report(folder)


if __name__ == "__main__":
    main()
