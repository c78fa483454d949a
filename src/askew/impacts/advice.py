"""Put into words why a strategy was chosen."""

from askew.impacts import strategies
from askew.impacts.bias import Bias
from askew.impacts.strategies import Trial

_DOES = {
    "keep": "Keeping the data as it is",
    "drop": "Fitting without the outliers",
    "clip": "Clipping the odd features",
    "robust": "A robust fit, which weighs down the rows that fit badly,",
    "transform": "Straightening the skewed columns",
    "two-models": "One model for ordinary rows and another for the outliers",
}


def _miss(bias: Bias) -> str:
    side = "high" if bias.share > 0 else "low"
    if bias.label is not None:
        return f'predicts a count of "{bias.label}" that is {bias.size:.0%} too {side}'
    if bias.has_total:
        return f"predicts a total that is {bias.size:.0%} too {side}"
    return f"predicts too {side} on average, by {bias.size:.0%} of the target's mean size"


def reason(chosen: Trial, trials: list[Trial]) -> str:
    """Empty where keeping is chosen, and neither accuracy nor bias speaks against it."""
    keep, sentences = trials[0], []
    if chosen.beats(keep):
        share = chosen.gain_over(keep)[0] / keep.errors.mean()
        sentences.append(
            f"{_DOES[chosen.name]} cuts the error on unseen rows by {share:.0%}, which is more than noise."
        )
    elif chosen is not keep:
        sentences.append(f"{_DOES[keep.name]} {_miss(keep.bias)}. {_DOES[chosen.name]} comes closer.")
    best = min(trials, key=lambda trial: trial.errors.mean())
    would_win = best.beats(chosen) or strategies.most_accurate(trials) is not chosen
    if best is not keep and best is not chosen and would_win and strategies.is_biased(best, trials):
        sentences.append(f"{_DOES[best.name]} has the lowest error, but is passed over: it {_miss(best.bias)}.")
    if strategies.is_biased(chosen, trials):
        sentences.append(
            f"Every strategy is biased with this model, and even this one {_miss(chosen.bias)}. "
            "Try another model before you rely on sums of its predictions."
        )
    elif sentences and chosen is keep:
        sentences.insert(0, "No unbiased treatment predicts better than keeping the data by more than noise.")
    return " ".join(sentences)
