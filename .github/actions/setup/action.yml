name: Set up nox
description: Python and nox, after making room on the disk if asked.

inputs:
  python:
    description: The version of Python.
    default: "3.11"
  free-disk:
    description: Remove the runner's unused toolchains. It promises only 14 GB.
    default: "false"

runs:
  using: composite
  steps:
    - if: inputs.free-disk == 'true'
      shell: bash
      run: |
        sudo rm -rf /usr/local/lib/android /usr/share/dotnet /usr/share/swift \
          /usr/local/.ghcup /opt/hostedtoolcache/CodeQL
        docker image prune --all --force
        df -h /
    - uses: actions/setup-python@v6
      with:
        python-version: ${{ inputs.python }}
    - shell: bash
      run: pip install "nox[uv]"
