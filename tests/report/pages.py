"""Pages from made-up scores."""

import re

from reproduce.datasets.sources import load_sources
from reproduce.datasets.words import Word, paper_words
from reproduce.metrics.claims import claims
from reproduce.metrics.controls import control_tables
from reproduce.metrics.tables import compute_tables
from reproduce.metrics.uncertainty import uncertainty_tables
from reproduce.report.page import write_page
from tests.metrics.made_up import made_up_scores


def scored(names, models=("acoustic",), **options):
    """Scores, and the words behind them: each name under both effects."""
    settings = {word.effect: word.settings for word in paper_words()}
    words = [Word(effect, name, own) for effect, own in settings.items() for name in names]
    scores = made_up_scores(models, words=names, **options)
    scores.effects["setting"] = scores.effects["effect"].map(
        {word.effect: word.setting_id for word in words}
    )
    return scores, words


def all_tables(scores, given=None):
    tables = compute_tables(scores, given)
    tables |= uncertainty_tables(scores, tables)
    tables |= control_tables(scores, tables)
    return tables | {"claims": claims(tables)}


def page(folder, record, scores, tables, words, source=None):
    path = folder / "report.html"
    write_page(path, record, scores, tables, folder, words, source or load_sources("bundled")[0])
    return path.read_text(encoding="utf-8")


def text(html):
    return " ".join(re.sub(r"<[^>]*>", " ", html).split())
