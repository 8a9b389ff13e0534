"""Fonts for figures whose labels may be in any script."""

from collections.abc import Sequence
from functools import cache
from itertools import takewhile

from matplotlib import font_manager

# Matplotlib ships the first. The others add Chinese, Japanese and Korean, where installed.
FAMILIES = (
    *("DejaVu Sans", "Noto Sans CJK SC", "Noto Sans CJK JP", "Microsoft YaHei"),
    *("Hiragino Sans GB", "Arial Unicode MS", "Droid Sans Fallback"),
)


@cache
def families() -> list[str]:
    """Return those of the font FAMILIES that are installed, in order of preference."""
    installed = set(font_manager.get_font_names())
    return [family for family in FAMILIES if family in installed]


@cache
def _has_glyph(character: str) -> bool:
    paths = (font_manager.findfont(font_manager.FontProperties(family=name)) for name in families())
    return any(font_manager.get_font(path).get_char_index(ord(character)) for path in paths)


def drawable(text: str) -> str:
    """Return `text` with each character that no installed font has written as its code point."""
    # Matplotlib would draw empty boxes, which all look alike.
    return "".join(c if _has_glyph(c) else ascii(c)[1:-1] for c in text)


def distinct_labels(names: Sequence[str], most: int) -> list[str]:
    """Return each name's `figure_label`, or where it differs from those with the same label."""
    labels = [figure_label(name, most) for name in names]

    def differing(name: str, label: str) -> str:
        alike = [other for other, its in zip(names, labels, strict=True) if its == label]
        if len(alike) == 1:
            return label
        start, end = (_alike_for(each) for each in (alike, [text[::-1] for text in alike]))
        return figure_label(f"…{name[max(0, start - 8) : len(name) - max(0, end - 3)]}…", most)

    return list(map(differing, names, labels))


def _alike_for(texts: Sequence[str]) -> int:
    """Return for how many characters all `texts` start alike."""
    return len([*takewhile(lambda column: len(set(column)) == 1, zip(*texts, strict=False))])


def figure_label(name: str, most: int = 32) -> str:
    """Return `name` made `drawable`, and cut to `most` characters by dropping its middle."""
    name, start = drawable(name), most // 2 - 2
    # The end is kept, since the names of checkpoints tend to differ there.
    return name if len(name) <= most else f"{name[:start]}…{name[start + 1 - most :]}"
