"""Methods written as text: ``pso:inertia=0.5``, or ``wolf.py:GreyWolf`` from a user's file."""

import ast
import inspect
import re
import runpy
import sys
import traceback
from pathlib import Path
from typing import Any

from swarmclust import optimizers
from swarmclust.common.words import listed
from swarmclust.estimators.named import method

_IN_FILE = re.compile(r"(?P<path>.+?\.py)(?::(?P<name>\w+))?(?::(?P<settings>.*))?")
_SETTING = re.compile(r"\s*(\w+)\s*=(.+)")


def _split(text: str, marks: str) -> list[str]:
    """Split at each of `marks`, except inside brackets, where a value may be a list."""
    parts = [""]
    depth = 0
    for character in text:
        if character in "([{":
            depth += 1
        elif character in ")]}":
            depth -= 1
        if character in marks and depth <= 0:
            parts.append("")
        else:
            parts[-1] += character
    return [part.strip() for part in parts if part.strip()]


def split_methods(text: str) -> list[str]:
    """Return the methods in a list with commas. A lone setting belongs to the method before it.

    Examples:
        >>> split_methods("de, pso:inertia=0.5,population_size=20")
        ['de', 'pso:inertia=0.5:population_size=20']
    """
    found: list[str] = []
    for part in _split(text, ","):
        if found and _SETTING.fullmatch(part):
            found[-1] += f":{part}"
        else:
            found.append(part)
    return found


def _settings(text: str) -> dict[str, Any]:
    settings = {}
    for part in _split(text, ":,"):
        if not (match := _SETTING.fullmatch(part)):
            raise ValueError(f"{part!r} is not a parameter. Write NAME=VALUE, as in inertia=0.5.")
        value = match[2].strip()
        try:
            settings[match[1]] = ast.literal_eval(value)
        except (ValueError, SyntaxError, TypeError):
            settings[match[1]] = {"true": True, "false": False}.get(value, value)
    return settings


def _load(path: str, name: str | None) -> Any:
    """Run a user's Python file, and return the class or function `name` that it defines."""
    file = Path(path).expanduser().resolve()
    if not file.is_file():
        raise ValueError(f"There is no file {path}. Check its name and folder.")
    if str(file.parent) not in sys.path:
        sys.path.append(str(file.parent))  # so that it can import the files beside it
    # No module has this name, so worker processes are sent the code itself.
    module = f"<{file.stem}>"
    try:
        defined = runpy.run_path(str(file), run_name=module)
    except (Exception, SystemExit) as error:
        steps = traceback.extract_tb(error.__traceback__)
        lines = [f", line {step.lineno}" for step in steps if step.filename == str(file)]
        raise ValueError(
            f"{path}{''.join(lines[-1:])} raised {type(error).__name__}: {error}. Correct the file."
        ) from error
    if name is None or not callable(defined.get(name)):
        names = [
            key for key, value in defined.items() if getattr(value, "__module__", "") == module
        ]
        raise ValueError(
            f"Name a class or function of {path}, as in {path}:NAME. "
            f"It defines {listed(names) if names else 'none'}{f', but not {name}' if name else ''}."
        )
    return defined[name]


def read_objective(text: str) -> Any:
    """Return the function that ``FILE.py:NAME`` stands for, and any other name as it is."""
    match = _IN_FILE.fullmatch(text)
    return _load(match["path"], match["name"]) if match else text


def as_clusterer(given: Any) -> Any:
    """Return an optimiser in the recipe of the rival swarms, and anything else as it is."""
    is_optimizer = callable(getattr(given, "search", None)) and not isinstance(given, type)
    return method("pso", optimizer=given) if is_optimizer else given


def _from_file(path: str, name: str | None, settings: dict[str, Any]) -> Any:
    """Make a user's class from the settings that it takes, and remove those from `settings`."""
    found = _load(path, name)
    if not isinstance(found, type):
        return optimizers.External(found)
    taken = {
        key: settings.pop(key) for key in inspect.signature(found).parameters if key in settings
    }
    try:
        return found(**taken)
    except TypeError as error:
        raise ValueError(f"{error}. Give each parameter as {path}:{name}:NAME=VALUE.") from error


def read_method(text: str) -> tuple[Any, set[str]]:
    """Return the clusterer that `text` describes, and the names of its parameters that it sets."""
    in_file = _IN_FILE.fullmatch(text)
    name, _, rest = text.partition(":")
    settings = _settings((in_file["settings"] or "") if in_file else rest)
    named = set(settings)
    if in_file:
        estimator = as_clusterer(_from_file(in_file["path"], in_file["name"], settings))
    else:
        estimator = method(name.strip())
    if not hasattr(estimator, "get_params"):
        return estimator, named
    if "optimizer" in settings and "optimizer" in estimator.get_params():
        estimator.set_params(optimizer=settings.pop("optimizer"))
    optimizer = getattr(estimator, "optimizer", None)
    if isinstance(optimizer, str) and settings.keys() - estimator.get_params().keys():
        made = optimizers.Memetic() if optimizer == "memetic" else optimizers.resolve(optimizer)
        estimator.set_params(optimizer=made)
    # An optimiser's parameter needs no prefix, and hides an estimator's of the same name.
    known = {key.removeprefix("optimizer__"): key for key in estimator.get_params()}
    known |= {key: key for key in known.values() if key not in known}
    if unknown := [key for key in settings if key not in known]:
        choices = sorted(key for key in known if "__" not in key)
        raise ValueError(f"It has no parameter {listed(unknown)}. It takes {', '.join(choices)}.")
    return estimator.set_params(**{known[key]: settings[key] for key in settings}), named
