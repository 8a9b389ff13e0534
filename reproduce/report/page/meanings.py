"""One plain sentence for each statistic that the page shows, by its column."""

from reproduce.metrics.effects import METRICS

MEANINGS = {name: metric.meaning for name, metric in METRICS.items()} | {
    "accuracy": "How often the model pairs two words with two sounds as listeners did; chance is "
    "0.5.",
    "estimate": "The first model's value minus the second's.",
    "p_value": "How often chance alone would give a result at least this strong.",
    "p_holm": "That p, raised to allow for how many pairs of models were compared.",
    "verdict": "Higher or lower only if Holm's p is below 0.05, and for effects both by word and "
    "by setting. Otherwise the data cannot tell the two apart, which does not make them equal.",
    "unit": "What is drawn again at random to get the interval, and so what it generalises over.",
    "n": "How many words, settings, sounds or seeds the value rests on.",
    "n_trajectories": "How many trajectories, each one word on one source, the value rests on.",
    "n_undefined": "How many cases have no correlation, because one side never changes.",
    "positive": "How many of the correlations are above zero.",
    "rank": "The word's place, from the steepest mean slope.",
    "mean_slope": "How much similarity to the word rises from no effect to full strength, on a "
    "straight line fitted without the dry source.",
    "score": "How much more a word's own effect raises its similarity than other words' effects.",
    "null_low": "With the sounds shuffled, mean r falls below this 1 time in 40.",
    "null_high": "With the sounds shuffled, mean r rises above this 1 time in 40.",
    "plain_mean_pearson": "Mean r for the same words under the usual prompt.",
    "plain_mean_final_delta": "Mean final delta for the same words under the usual prompt.",
    "pearson": "The correlation of a word's similarities with its ratings, from -1 to 1.",
    "mean_profile_pearson": "The correlation of a sound's similarities with its ratings across "
    "the words, averaged over sounds.",
    "sd_pearson": "How much the correlation varies between sounds: its standard deviation.",
    "mean": "The metric's mean over the crops' seeds.",
    "sd": "Its standard deviation over those seeds.",
    "low": "Its lowest value under any seed.",
    "high": "Its highest value under any seed.",
}
# For the tables that have a `dataset`.
RATED_MEANINGS = MEANINGS | {
    "mean_pearson": "The correlation of similarities with listeners' ratings, from -1 to 1, "
    "averaged as this table's heading says.",
}
