"""The `methods` command."""

from swarmclust.cli.console import show


def methods() -> None:
    """List the methods that fit --method and compare --methods take."""
    from swarmclust.estimators.named import RECIPES

    width = max(map(len, RECIPES))
    show("\n".join(f"{name:{width}}  {recipe.summary}" for name, recipe in RECIPES.items()))
