"""Imported first by a scratch checkout's `python -m reproduce`, to put the toys in place."""

import json
import sys

from reproduce.cli.dvc import plan_file

# A stage with an empty plan needs no toy, and importing them takes a second.
if sys.argv[1:3] != ["stage", "score"] or json.loads(plan_file(*sys.argv[3:]).read_bytes()):
    from tests.cli.dvc.toys import install

    install()
