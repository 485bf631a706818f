"""What a fit found, for a terminal."""

from swarmclust.common.words import listed, one_line, percent
from swarmclust.profiles.findings import FitSummary

_NOTABLE_FACTOR = 1.5  # A share of an amount is named if it is this many times that of rows.
_MOST_DETAILED = 12  # of more clusters, each gets one line


def _lines(summary: FitSummary, label: int) -> list[str]:
    if summary.profile.n_clusters > _MOST_DETAILED and not summary.colors:
        return [one_line(summary.names[label])]
    card = summary.card(label)
    if summary.colors:
        return [f"{card.name}: {card.traits[0]}"]
    details = list(card.traits)
    large = [
        f"{percent(share)} of all {name}"
        for name, share in card.amounts.items()
        if share >= _NOTABLE_FACTOR * card.share > 0
    ]
    if large:
        details.append(f"holds {listed(large)}")
    if card.typical:
        details.append(f"typical: {'; '.join(card.typical)}")  # an id may hold commas
    return [one_line(card.name), *(f"  {line}" for line in details)]


def summary_text(summary: FitSummary, method: str) -> str:
    """Return what was done, and a few lines on each cluster."""
    profile = summary.profile
    lines = [f"{summary.source}: {summary.headline(method)}", ""]
    lines += [f"{heading + ':':<13}{text}" for heading, text in summary.facts().items()]
    for warning in summary.warnings:
        lines += ["", warning]
    heading = "What sets it apart (its median vs that of all rows)"
    if summary.colors:
        heading = "Its colour, and the mean of its pixels"
    elif profile.n_clusters > _MOST_DETAILED:
        heading = "What sets it apart"
    share_title = " Weighted share" if profile.columns.weights else " Share"
    figures = f"Cluster {summary.unit.title() + 's':>11} {share_title}  "
    lines += ["", figures + heading]
    for label, size in enumerate(profile.totals.sizes[:-1]):
        first, *rest = _lines(summary, label)
        share = percent(profile.shares[label]).rjust(len(share_title))
        lines.append(f"{label:>7} {size:>11,} {share}  {first}")
        lines += [" " * len(figures) + line for line in rest]
    return "\n".join(lines)
