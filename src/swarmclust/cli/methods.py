"""The `methods` command."""

from swarmclust.cli.console import show


def methods() -> None:
    """List the methods that fit --method and compare --methods take."""
    from swarmclust.estimators.named import all_recipes

    recipes = dict(all_recipes())
    width = max(map(len, recipes))
    show("\n".join(f"{name:{width}}  {recipe.summary}" for name, recipe in recipes.items()))
