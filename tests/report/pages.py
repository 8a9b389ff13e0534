"""Pages from made-up scores."""

import re

from reproduce.datasets.sources import load_sources
from reproduce.effects.words import WordSetting, paper_settings
from reproduce.report.page import write_page
from reproduce.results.record import FreshRun
from reproduce.run.pipeline import table_specs
from tests.metrics.made_up import made_up_scores


def scored(names, models=("acoustic",), **options):
    """Scores, and the words behind them: each name under both effects."""
    settings = {word.effect: word.values for word in paper_settings()}
    words = [WordSetting(effect, name, own) for effect, own in settings.items() for name in names]
    scores = made_up_scores(models, words=names, **options)
    scores["effects"]["setting"] = scores["effects"]["effect"].map(
        {word.effect: word.setting_id for word in words}
    )
    return scores, words


def fresh_run(model, not_covered=()):
    """What a record notes of `model`, once it is scored on effects."""
    task = {"experiment": "effects", "protocol": "controlled", "dataset": "mine", "stimuli": ""}
    return FreshRun(**task, model=model, weights="", crop_seed=None, not_covered=not_covered)


def page(folder, record, tables, words, source=None, matched=None):
    source = source or load_sources("bundled")[0]
    write_page(folder, record, table_specs(tables), tables, words, source, matched)
    return (folder / "report.html").read_text(encoding="utf-8")


def text(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html.replace("<wbr>", "")).split())
