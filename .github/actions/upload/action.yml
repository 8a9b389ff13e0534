name: Upload results
description: The files of results/ that hold no listener's rating and no rated audio.

inputs:
  name:
    description: The name of the artifact.
    required: true

runs:
  using: composite
  steps:
    # An allow-list: CCMusic's licence forbids sharing its ratings in another form, and they are
    # in scores/instrument*.csv, also under earlier/.
    - uses: actions/upload-artifact@v7
      with:
        name: ${{ inputs.name }}
        path: |
          results/run.json
          results/metrics.json
          results/report.html
          results/candidate-golden.csv
          results/tables/*
          results/figures/*
          results/scores/effects.csv
          results/scores/effect_variants.csv
          results/scores/cross.csv
          results/tuned.npz
          results/tuned/*.*
          results/tuned/scores/suite.csv.gz
          results/suite/*.*
          results/suite/scores/suite.csv.gz
          results/suite/tables/*
          results/suite/figures/*
