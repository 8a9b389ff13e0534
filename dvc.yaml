# See docs/pipelines.md. The commands are in reproduce/cli/dvc/.
stages:
  environment:
    desc: Fetch the data sets, and write a plan for each scoring stage.
    cmd: python -m reproduce stage environment
    always_changed: true
    params:
      - params.yaml:
    outs:
      - work/data:
          persist: true
      - work/plans

  score:
    matrix:
      # `own` takes every model of params.yaml that is not named here.
      model: [acoustic, laion-clap, ms-clap, muq-mulan, openflam, own]
      experiment: [instruments, effects]
    cmd: python -m reproduce stage score ${item.model} ${item.experiment}
    deps:
      # The plan stands for the study, the data, and the model's weights and code.
      - work/plans/${item.model}/${item.experiment}.json
      - dsp
      - reproduce/cli/dvc
      - reproduce/data
      - reproduce/datasets
      - reproduce/effects
      - reproduce/embedding
      - reproduce/experiments/base.py
      - reproduce/experiments/clips.py
      - reproduce/experiments/${item.experiment}.py
      - reproduce/experiments/variants.py
      - reproduce/io
      - reproduce/models/tuned.py
      - reproduce/models/tuned_file.py
      - reproduce/models/text_models.py
      - reproduce/results
      - reproduce/run
      - reproduce/study
      - reproduce/terms.py
    outs:
      - work/embeddings/${item.model}/${item.experiment}:
          persist: true
      - work/scores/${item.model}/${item.experiment}

  suite:
    desc: Score every model on the timbre suite, if params.yaml turns it on.
    cmd: python -m reproduce stage score all suite
    deps:
      - work/plans/all/suite.json
      - dsp
      - reproduce/cli/dvc
      - reproduce/data
      - reproduce/datasets
      - reproduce/effects
      - reproduce/embedding
      - reproduce/experiments/base.py
      - reproduce/experiments/clips.py
      - reproduce/experiments/suite.py
      - reproduce/io
      - reproduce/models/tuned.py
      - reproduce/models/tuned_file.py
      - reproduce/models/text_models.py
      - reproduce/results
      - reproduce/run
      - reproduce/study
      - reproduce/terms.py
    outs:
      - work/embeddings/all/suite:
          persist: true
      - work/scores/all/suite

  metrics:
    cmd: python -m reproduce stage metrics
    deps:
      - work/plans/run.json
      - work/scores
      - reproduce/cli/dvc
      - reproduce/data
      - reproduce/datasets
      - reproduce/effects
      - reproduce/experiments
      - reproduce/io
      - reproduce/metrics
      - reproduce/results
      - reproduce/run
      - reproduce/terms.py
    outs:
      - work/metrics/metrics.json
      - work/metrics/trajectories.json
    metrics:
      - work/headline

  report:
    desc: Write results/, then fail if a model or data set could not be had.
    cmd: python -m reproduce stage report
    deps:
      - work/plans/run.json
      - work/scores
      - work/metrics # recorded first, so that DVC has them even if this stage fails
      - dsp
      - reproduce
    outs:
      # DVC must neither empty nor restore a folder that may hold files of yours.
      - results:
          cache: false
          persist: true

plots:
  - work/metrics/trajectories.json:
      template: .dvc/plots/trajectories.json
      title: Similarity to the word as the effect grows, mean over words and sources
      x: strength
      y: change
      y_label: change in similarity
