"""How the number of clusters was chosen, and how sure that choice is."""

from typing import Any

import numpy as np

from swarmclust.common.words import listed, number, percent

# A number is in doubt if this share of the votes goes to others.
_DOUBTFUL_VOTES = 0.25
# It is also in doubt if another has this share of its score, since all votes come from the same
# rows. On 32 real tables, the two rules marked 88% of the fits whose number other 95% samples
# often changed, and 17% of those whose number none did. The votes alone marked 73% and 13%.
_CLOSE_SCORE = 0.95
_RIVAL_VOTES = 0.1  # A number with this share leads the runners-up, whatever its score.
_MOST_NAMED = 3  # runners-up in a sentence


class ChoiceOfK:
    """The evidence for a fitted estimator's number of clusters.

    Attributes:
        scores: The score of each number that was tried. It is empty unless k was chosen by score.
        votes: The share of samples that chose each number, the greatest first, if any were asked.
    """

    def __init__(self, estimator: Any) -> None:
        self._estimator = estimator
        self._k = int(estimator.n_clusters_)
        records = getattr(estimator, "k_scores_", ())
        self.scores = {int(row["n_clusters"]): float(row["score"]) for row in records}
        votes = {int(row["n_clusters"]): float(row["votes"]) for row in records if row["votes"] > 0}
        self.votes = dict(sorted(votes.items(), key=lambda item: -item[1]))

    @property
    def runners_up(self) -> list[int]:
        """The other numbers: those that samples chose, and then the rest by their scores."""
        rivals = [k for k, share in self.votes.items() if share >= _RIVAL_VOTES or self._is_split]
        scored = [k for k, score in self.scores.items() if np.isfinite(score)]
        ranked = dict.fromkeys(rivals + sorted(scored, key=lambda k: -self.scores[k]))
        return [k for k in ranked if k != self._k]

    @property
    def tally(self) -> str:
        """What the samples chose, such as ``60% chose 3 and 40% chose 7``."""
        leaders = [k for place, k in enumerate(self.votes) if place <= _MOST_NAMED or k == self._k]
        return listed([f"{percent(self.votes[k])} chose {k}" for k in leaders])

    @property
    def _is_split(self) -> bool:
        return bool(self.votes) and round(1 - self.votes.get(self._k, 0), 9) >= _DOUBTFUL_VOTES

    @property
    def _close(self) -> list[int]:
        """The other numbers that score almost as well."""
        least = _CLOSE_SCORE * self.scores.get(self._k, np.nan)
        return [k for k in self.runners_up if self.scores[k] >= least > 0]

    @property
    def doubt(self) -> str | None:
        """A warning, if other samples of the rows may well give another number."""
        if self._is_split:
            reason = f"It is {self._k} on balance, but of random samples of the rows, {self.tally}."
        elif close := self._close[:_MOST_NAMED]:
            reason = f"With {' or '.join(map(str, close))}, the score is almost the same."
        else:
            return None
        return (
            f"The number of clusters is in doubt. {reason} Even a stable cluster may split or "
            "merge under another number, so choose the one that suits your purpose."
        )

    def __str__(self) -> str:
        k = self._k
        asked = getattr(self._estimator, "n_clusters", "auto")
        if self.scores:
            chosen = f"{k}, chosen from {min(self.scores)} to {max(self.scores)}"
            if k in self.scores:
                chosen += f" with score {number(self.scores[k], 3)}"
            others = [f"{j} ({number(self.scores[j], 3)})" for j in self.runners_up[:_MOST_NAMED]]
            return f"{chosen}; runners-up {listed(others)}" if others else chosen
        if asked == "auto" and getattr(self._estimator, "max_cluster_size", None):
            return f"{k}, to keep the limit on their size"
        if asked == "auto":
            return f"{k}, found from the data"
        return f"{k}, as asked" if k == asked else f"{k}: the distinct rows are too few for {asked}"
