"""The figures, as PNG and PDF."""

FIGURES = ("intervals", "figure2", "figure3", "figure4", "suite")
