"""Loading a library for the first time works offline, prints nothing and leaves no trace."""

import os
import subprocess
import sys

from tests.helpers import ROOT

# One process for all three, since importing torch and transformers takes longest.
SCRIPT = """
import gc, logging, pickle, random, sys, warnings, weakref
gc.set_threshold(100_000)
import module, numpy, torch, transformers
from reproduce.models.registry import find_model

def state():
    loaders = ("AutoTokenizer", "AutoModel", "BartTokenizer", "RobertaTokenizer", "RobertaModel")
    return {
        "random": (random.getstate(), pickle.dumps(numpy.random.get_state())),
        "torch's random": torch.get_rng_state().tolist(),
        "torch's functions": (torch.load, torch.nn.init.normal_),
        "loaders": [getattr(transformers, name).from_pretrained for name in loaders],
        "warnings": list(warnings.filters),
        "logging": (list(logging.root.handlers), transformers.logging.get_verbosity()),
        "module": sys.modules["module"],  # openflam imports its own code under this name
        "path": list(sys.path),
    }

state()  # transformers imports lazily
before = state()
gc.freeze()  # so that each collection searches only what the libraries add
for spec in sys.argv[1:]:
    encoder = find_model(spec, "cpu").load()
    encoder.embed_audio([numpy.ones(480, "float32")])
    encoder.embed_text(["warm " * 2000])
    changed = [key for key, now in state().items() if now != before[key]]
    assert not changed, (spec, changed)
    network = weakref.ref(encoder._network)
    del encoder
    gc.collect()
    assert network() is None, spec
assert "tests" not in sys.modules  # laion-clap installs a package of that name
"""


def test_a_fresh_process_works_offline_quietly_and_leaves_no_trace(standin, tmp_path):
    (tmp_path / "module.py").write_text("MINE = True")
    models = [standin(name) for name in ("openflam", "laion-clap", "ms-clap")]
    offline = {"HF_HUB_CACHE": str(models[0].hub), "HF_HUB_OFFLINE": "1"}
    done = subprocess.run(
        [sys.executable, "-c", SCRIPT, *(f"{each.name}={each.checkpoint}" for each in models)],
        env={**os.environ, **offline, "PYTHONPATH": str(ROOT)},
        cwd=tmp_path,
        capture_output=True,
        text=True,
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, "", "")
