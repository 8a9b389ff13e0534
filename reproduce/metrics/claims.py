"""The paper's main claims, each judged by a stated rule on the intervals and differences."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import partial

import pandas as pd

from reproduce.metrics.effect_intervals import UNITS, names_by_unit
from reproduce.metrics.groups import Run, sort_runs, split_by_run, where
from reproduce.metrics.uncertainty import UNDECIDED
from reproduce.terms import PAPER_MODELS, RUN_KEYS, Tables

NOT_TESTED = "not tested"
STRONG_R = 0.5  # Cohen's "large" correlation; the paper names no threshold
_EFFECT_ROWS = {"effect": "all", "metric": "mean_pearson"}
_RATING_ROWS = {"dataset": "ccmusic", "metric": "mean_pearson"}


@dataclass(frozen=True)
class Evidence:
    """What one model, or one pair of models, says about a claim."""

    side: int  # 1 for the claim, -1 against it, 0 undecided
    text: str


@dataclass(frozen=True)
class Claim:
    """A statement from the paper, and how to judge it on one origin and protocol's tables."""

    text: str
    rule: str
    find: Callable[[Tables, str], Evidence | None]  # for one of `models`; None without its scores
    models: tuple[str, ...]  # those that it is about, or the rivals of the one that it ranks
    needs: str  # the scores without which it is not tested, in words
    may_fail: int = 0  # the claim still holds if it fails for this many of `models`


def _rows(run: Tables, name: str, **labels: str) -> pd.DataFrame:
    return where(run[name], **labels) if name in run else pd.DataFrame()


def _evidence(label: str, parts: dict[str, pd.DataFrame], sides: list[int]) -> Evidence:
    """Describe the interval in `parts` for each unit, and take the side that they all take.

    It is undecided if `sides` differ, or if an interval rests on too few units to be reliable.
    """
    rows = {unit: part.iloc[0] for unit, part in parts.items()}
    first = next(iter(rows.values()))
    if pd.isna(first["low"]):
        return Evidence(0, f"{label}: no interval")
    texts = [
        f"[{row['low']:.2f}, {row['high']:.2f}] by {row.get('unit', unit)}"
        + (f" (Holm p {row['p_holm']:.2g})" if "p_holm" in row else "")
        for unit, row in rows.items()
        if pd.notna(row["low"])
    ]
    notes = sorted({row["note"] for row in rows.values()} - {""})
    decided = len(set(sides)) == 1 and not notes
    evidence = f"{label}: {first['estimate']:.2f} " + ", ".join([*texts, *notes])
    return Evidence(sides[0] if decided else 0, evidence)


def _beyond(
    label: str, parts: dict[str, pd.DataFrame], limit: float, direction: int = 1
) -> Evidence | None:
    """Judge whether the intervals lie above `limit`, or below it if `direction` is -1."""
    if any(part.empty for part in parts.values()):
        return None
    rows = [part.iloc[0] for part in parts.values()]
    sides = [direction * (int(row["low"] > limit) - int(row["high"] < limit)) for row in rows]
    return _evidence(label, parts, sides)


def _follows_effects(run: Tables, model: str) -> Evidence | None:
    names = names_by_unit("intervals")
    parts = {unit: _rows(run, name, model=model, **_EFFECT_ROWS) for unit, name in names.items()}
    return _beyond(model, parts, 0)


def _agrees_weakly(run: Tables, model: str) -> Evidence | None:
    rows = _rows(run, "instrument_intervals", model=model, **_RATING_ROWS)
    return _beyond(model, {"sound": rows}, STRONG_R, direction=-1)


def _prefers_reverb(run: Tables, model: str) -> Evidence | None:
    rows = partial(_rows, run, "contrasts", model=model, source="", metric="mean_pearson")
    return _beyond(model, {unit: rows(unit=unit) for unit in UNITS}, 0)


def _ranked(
    names: dict[str, str], labels: dict[str, str], model: str, wanted: str, run: Tables, other: str
) -> Evidence | None:
    """Judge whether `model` is `wanted` ("higher" or "lower") than `other`.

    `names` gives the table of differences for each unit, and `labels` choose its row.
    """
    # The tables hold each pair once, in alphabetical order.
    first, second = sorted([model, other])
    parts = {
        unit: _rows(run, name, model=first, other=second, **labels) for unit, name in names.items()
    }
    if any(part.empty for part in parts.values()):
        return None
    direction = 1 if (model == first) == (wanted == "higher") else -1
    signs = {"higher": direction, "lower": -direction, UNDECIDED: 0}
    sides = [signs[part["verdict"].iloc[0]] for part in parts.values()]
    return _evidence(f"{first} minus {second}", parts, sides)


def _rivals(model: str) -> tuple[str, ...]:
    return tuple(other for other in PAPER_MODELS if other != model)


_on_profiles = partial(_ranked, {"sound": "profile_differences"})
_on_ratings = partial(_ranked, {"sound": "instrument_differences"}, _RATING_ROWS)
_on_effects = partial(_ranked, names_by_unit("differences"), _EFFECT_ROWS)
_BOTH = "by word and by setting"
_SOUNDS = "scores on ccmusic"

CLAIMS = (
    Claim(
        "LAION-CLAP agrees best with listeners' ratings of instruments.",
        "Supported if its mean r over words is higher than each other model's after Holm's "
        "correction; contradicted if it is lower than any.",
        partial(_on_ratings, "laion-clap", "higher"),
        _rivals("laion-clap"),
        f"{_SOUNDS} for laion-clap and another of the paper's models",
    ),
    *(
        Claim(
            f"{name} agrees best with the rated profiles of {group} instruments.",
            "Supported if its mean r over those instruments is higher than each other model's "
            "after Holm's correction; contradicted if it is lower than any.",
            partial(_on_profiles, {"dataset": "ccmusic", "group": group.lower()}, model, "higher"),
            _rivals(model),
            f"{_SOUNDS} for {model} and another of the paper's models",
        )
        for name, model, group in (
            ("LAION-CLAP", "laion-clap", "Chinese"),
            ("OpenFLAM", "openflam", "Western"),
        )
    ),
    Claim(
        "No model agrees strongly with listeners' ratings of instruments.",
        f"Supported if all four intervals of mean r over words lie below {STRONG_R}; "
        "contradicted if any lies above.",
        _agrees_weakly,
        PAPER_MODELS,
        f"{_SOUNDS} for one of the paper's models",
    ),
    Claim(
        "LAION-CLAP's similarity to a word rises with that word's effect.",
        f"Supported if the intervals of its mean r lie above 0 {_BOTH}; "
        "contradicted if both lie below.",
        _follows_effects,
        ("laion-clap",),
        "effect scores for laion-clap",
    ),
    *(
        Claim(
            f"{name} follows effect strength {rank}.",
            f"Supported if its mean r is {wanted} than each other model's after Holm's "
            f"correction, {_BOTH}; contradicted if both show the reverse for any.",
            partial(_on_effects, model, wanted),
            _rivals(model),
            f"effect scores for {model} and another of the paper's models",
        )
        for name, model, rank, wanted in (
            ("MuQ-MuLan", "muq-mulan", "most closely", "higher"),
            ("OpenFLAM", "openflam", "least closely", "lower"),
        )
    ),
    Claim(
        "Most models follow reverb better than EQ, on these recordings.",
        f"Supported if reverb minus EQ in mean r lies above 0 {_BOTH} for three of the four "
        "models; contradicted if both intervals lie below 0 for two.",
        _prefers_reverb,
        PAPER_MODELS,
        "EQ and reverb scores for one of the paper's models",
        may_fail=1,
    ),
    *(
        Claim(
            f"{name} follows reverb better than EQ, on these recordings.",
            f"Supported if reverb minus EQ in mean r lies above 0 {_BOTH}; "
            "contradicted if both intervals lie below.",
            _prefers_reverb,
            (model,),
            f"EQ and reverb scores for {model}",
        )
        for name, model in (("LAION-CLAP", "laion-clap"), ("MuQ-MuLan", "muq-mulan"))
    ),
)


def claims(tables: Tables) -> pd.DataFrame:
    """Judge each of CLAIMS for each origin and protocol, from a run's intervals and differences.

    The columns are RUN_KEYS, `claim`, `verdict`, `rule` and `evidence`. A verdict is "supported",
    "contradicted", "inconclusive" or "not tested". Without the paper's experiments there is no row.
    """
    if not tables.keys() & {"trajectories", "descriptors"}:
        return pd.DataFrame()
    runs: dict[Run, Tables] = {}
    for name, table in tables.items():
        if set(RUN_KEYS) <= set(table.columns):
            for run, part in split_by_run(table).items():
                runs.setdefault(run, {})[name] = part
    rows = []
    for run in sort_runs(runs):
        for claim in CLAIMS:
            verdict, evidence = _judge(claim, runs[run])
            rows.append((*run, claim.text, verdict, claim.rule, evidence))
    return pd.DataFrame(rows, columns=[*RUN_KEYS, "claim", "verdict", "rule", "evidence"])


def _judge(claim: Claim, run: Tables) -> tuple[str, str]:
    """Return the verdict and the text of its evidence."""
    found = {model: claim.find(run, model) for model in claim.models}
    sides = [finding.side for finding in found.values() if finding]
    if not sides:
        return NOT_TESTED, f"Needs {claim.needs}."
    evidence = "; ".join(
        finding.text if finding else f"{model}: no scores" for model, finding in found.items()
    )
    if sides.count(-1) > claim.may_fail:
        return "contradicted", evidence
    if sides.count(1) >= len(claim.models) - claim.may_fail:
        return "supported", evidence
    return "inconclusive", evidence
