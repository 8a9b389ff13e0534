"""A Hugging Face cache of seeded random-weight checkpoints, beside the real tokenizers.

    python -m tests.standins.hub FOLDER [--full-size] [NAME ...]

Point HF_HUB_CACHE at FOLDER, and run the printed `--model NAME=CHECKPOINT` options.
"""

import argparse
import json
import shutil
from importlib import import_module
from pathlib import Path

from reproduce.models.catalog import CATALOG, GPT2, ROBERTA
from reproduce.models.weights import download

NO_REVISION = "0" * 40
# Unless a stand-in is full size, its text backbone has these settings in place of twelve layers.
SHALLOW = {ROBERTA: {"num_hidden_layers": 2}, GPT2: {"n_layer": 1}}


def snapshot_folder(cache, files):
    repo = cache / f"models--{files.repo.replace('/', '--')}"
    folder = repo / "snapshots" / (files.revision or NO_REVISION)
    folder.mkdir(parents=True, exist_ok=True)
    if not files.revision:
        (repo / "refs").mkdir(exist_ok=True)
        (repo / "refs" / "main").write_text(NO_REVISION)
    return folder


def standin_module(name):
    return import_module(f"tests.standins.{CATALOG[name].adapter}")


def write_standin(cache, name, full_size=False):
    """Lay one model out as the hub's client would. Return its checkpoint and support folders.

    A checkpoint that is already there is kept, so give each size a cache of its own.
    """
    entry, module = CATALOG[name], standin_module(name)
    configs = module.configs(full_size) if hasattr(module, "configs") else {}
    for files in () if full_size else SHALLOW.keys() & entry.support:
        configs[files] = json.loads((download(files) / "config.json").read_bytes()) | SHALLOW[files]
    folders = {files: snapshot_folder(cache, files) for files in entry.support}
    for files, folder in folders.items():
        for file in files.names:
            if file == "config.json" and files in configs:
                (folder / file).write_text(json.dumps(configs[files]))
            else:
                shutil.copyfile(download(files) / file, folder / file)
    checkpoint = snapshot_folder(cache, entry.checkpoint) / entry.checkpoint.names[0]
    if not checkpoint.exists():
        module.write(checkpoint, folders)
    return checkpoint, folders


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", type=Path)
    parser.add_argument("names", nargs="*", default=list(CATALOG))
    parser.add_argument("--full-size", action="store_true")
    options = parser.parse_intermixed_args()
    for name in options.names:
        checkpoint, _ = write_standin(options.folder.resolve(), name, options.full_size)
        print(f"--model {name}={checkpoint}")
