"""Tables for people: formatted for the terminal, Markdown and LaTeX, and in full as CSV."""

import re
from pathlib import Path

import pandas as pd

from reproduce.files import atomic_path
from reproduce.report.style import model_name
from reproduce.tabular import write_csv

TITLES = {
    "table1": "Table 1: audio effects, by model",
    "table2": "Table 2: audio effects, by effect and model",
    "ranking": "Audio effects: words with the highest mean slope",
    "descriptor_summary": "Rated sounds: correlation for each word (Figure 2)",
    "profile_summary": "Rated sounds: profile correlation for each sound (Figure 3)",
}
_EFFECTS_KEY = (
    "Slope+, Final+: trajectories with a positive slope, a positive final delta. "
    "All src: words whose slope is positive on every source. "
    "r, Delta, rho: mean Pearson, final delta and Spearman. "
    "n: trajectories. Fresh rows are on other audio than the published ones."
)
# What the short headings mean.
NOTES = {"table1": _EFFECTS_KEY, "table2": _EFFECTS_KEY}
TOP_WORDS = 6

LABELS = {
    "origin": "Origin",
    "protocol": "Protocol",
    "dataset": "Data set",
    "effect": "Effect",
    "model": "Model",
    "group": "Group",
}
_POSITIVE = {"positive": ("r > 0", ""), "mean_pearson": ("Mean r", "z.3f")}
_EFFECTS = {
    "positive_slope_rate": ("Slope+", ".1%"),
    "positive_final_rate": ("Final+", ".1%"),
    "all_source_consistency": ("All src", ".1%"),
    "mean_pearson": ("r", "z.3f"),
    "mean_final_delta": ("Delta", "z.4f"),
    "mean_spearman": ("rho", "z.3f"),
    "n_trajectories": ("n", "d"),
}
# For each table, column -> (heading, format).
NUMBERS = {
    "table1": _EFFECTS,
    "table2": _EFFECTS,
    "descriptor_summary": _POSITIVE,
    "profile_summary": _POSITIVE | {"sd_pearson": ("SD", ".3f")},
}

_LATEX = str.maketrans(
    {character: "\\" + character for character in "&%$#_{}"}
    | {
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
    }
)


def write_tables(tables: dict[str, pd.DataFrame], folder: Path) -> None:
    """Write NAME.csv for every table, and NAME.md and NAME.tex for those in TITLES."""
    for name, frame in tables.items():
        write_csv(frame, folder / f"{name}.csv")
        if name in TITLES:
            shown = display(name, frame)
            for suffix, render in (("md", _markdown), ("tex", _latex)):
                with atomic_path(folder / f"{name}.{suffix}") as scratch:
                    text = "\n".join(render(name, shown)) + "\n"
                    scratch.write_text(text, encoding="utf-8", newline="\n")


def display(name: str, frame: pd.DataFrame) -> pd.DataFrame:
    """One of the tables in TITLES as plain strings. Escaping them is up to the caller."""
    if name == "ranking":
        return _display_ranking(frame)
    shown = frame[[label for label in LABELS if label in frame]].rename(columns=LABELS)
    shown["Model"] = shown["Model"].map(model_name)
    for column, (heading, spec) in NUMBERS[name].items():
        cells = ["n/a" if pd.isna(value) else format(value, spec) for value in frame[column]]
        if column == "positive":
            cells = [f"{count}/{n}" for count, n in zip(cells, frame["n"], strict=True)]
        shown[heading] = cells
    if frame["n_undefined"].any():
        shown["No r"] = frame["n_undefined"]
    return shown.astype(str)


def _display_ranking(ranking: pd.DataFrame) -> pd.DataFrame:
    top = ranking[ranking["rank"] <= TOP_WORDS]
    pools = top.groupby(["origin", "protocol", "models"], sort=False)
    shown = pools["descriptor"].agg(", ".join).reset_index()
    shown["models"] = [", ".join(map(model_name, pool.split(", "))) for pool in shown["models"]]
    return shown.rename(columns=LABELS | {"models": "Models", "descriptor": "Top words"})


def markdown_text(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~$]", r"\\\g<0>", " ".join(text.split()))


def markdown_table(shown: pd.DataFrame) -> list[str]:
    """Columns that hold only numbers are aligned to the right."""
    header, *body = ([markdown_text(cell) for cell in row] for row in _rows(shown))
    rule = ["--:" if _is_numeric(shown[heading]) else ":--" for heading in shown]
    return [f"| {' | '.join(row)} |" for row in (header, rule, *body)]


def _is_numeric(cells: "pd.Series[str]") -> bool:
    return bool(cells.str.fullmatch(r"n/a|[-+\[\d][-+\d.,%/e \[\]]*").all())


def _markdown(name: str, shown: pd.DataFrame) -> list[str]:
    note = ["", markdown_text(NOTES[name])] if name in NOTES else []
    return [f"**{markdown_text(TITLES[name])}**", "", *markdown_table(shown), *note]


def _latex(name: str, shown: pd.DataFrame) -> list[str]:
    def escape(text: str) -> str:
        escaped = " ".join(text.split()).translate(_LATEX)
        return re.sub(r"^-(?=\d\.\d+$)", "$-$", escaped)

    header, *body = (" & ".join(map(escape, row)) + r" \\" for row in _rows(shown))
    # The ranking's lists are too long for one line.
    wrapped = {"Models", "Top words"}
    columns = "".join(
        r"p{0.3\linewidth}" if heading in wrapped else "r" if _is_numeric(shown[heading]) else "l"
        for heading in shown
    )
    caption = re.sub(r"^Table \d: a", "A", TITLES[name])  # LaTeX numbers tables itself
    return [
        r"\begin{table*}",
        r"\centering\small",
        rf"\caption{{{escape(caption + '. ' + NOTES.get(name, ''))}}}",
        rf"\begin{{tabular}}{{{columns}}}",
        r"\hline",
        header,
        r"\hline",
        *body,
        r"\hline",
        r"\end{tabular}",
        r"\end{table*}",
    ]


def _rows(shown: pd.DataFrame) -> list[list[str]]:
    return [list(shown.columns), *shown.to_numpy().tolist()]
