# The study that `dvc repro` runs. `reproduce all --study params.yaml` runs the same one.
# The keys are described in docs/running.md. null takes the default of your install.
models: null # for example [acoustic, ms-clap, "laion-clap=checkpoints/epoch 3.pt"]
datasets: null
sources: null
protocols: [paper, controlled]
words: null # the paper's, or those that you define under eq and reverb
strengths: [0.2, 0.4, 0.6, 0.8, 1.0]
suite: false # true adds the timbre suite, which downloads its words and sounds
seed: 0
device: auto
