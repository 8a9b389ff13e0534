import subprocess
import sys
from pathlib import Path

SLOW = {"matplotlib", "jinja2", "reproduce.report.listening", "openpyxl", "scipy.stats"}


def test_what_writes_no_folder_imports_no_slow_library():
    code = (
        "import sys, reproduce.checks.comparison, reproduce.checks.golden, reproduce.run.api\n"
        "reproduce.run.pipeline.output_names()\n"
        "print(*sys.modules)"
    )
    root = Path(__file__).parents[2]
    imported = subprocess.check_output([sys.executable, "-c", code], cwd=root, text=True)
    assert not SLOW.intersection(imported.split())
