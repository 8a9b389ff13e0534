"""The markers `quick` and `silent`, which leave out slow work that a test does not look at."""

from reproduce.effects.base import excerpt
from reproduce.experiments import clips
from reproduce.io.threads import locked_lru_cache
from reproduce.run import pipeline

CLIP_S = 2


def leave_out(patch, full_clips=False, all_tables=False, page=False):
    """Cut sources to CLIP_S, compute only the main tables and write no page, unless told not to.

    `patch` works like `setattr`. The page needs all tables.
    """
    if not full_clips:  # in new caches, so that no other test gets a short excerpt
        patch(clips, "_dry", locked_lru_cache(lambda key: excerpt(key[0], CLIP_S), size=2))
        patch(clips, "_renderer", locked_lru_cache(clips._new_renderer, size=2))
    if not (all_tables or page):
        patch(pipeline, "all_tables", pipeline.main_tables)
    if not page:
        patch(pipeline, "write_page", lambda *arguments: None)


def silence(patch):
    """Give each of a page's players an empty file, in place of rendering and encoding its sound."""
    from reproduce.report import leaderboard, listening  # late, as they import Matplotlib

    def no_sounds(source, settings):
        return dict.fromkeys([listening.DRY, *(each.setting_id for each in settings)], b"")

    for module in (leaderboard, listening):
        patch(module, "mp3_clips", no_sounds)
