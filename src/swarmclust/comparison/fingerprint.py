"""A hash that changes with a method's parameters, and with any of a user's code that it can reach.

joblib hashes a value by pickling it, which records a function, a class or a module by name alone.
Here a user's own are recorded by their contents: the code, and the globals and imports that the
code uses, in turn. The loaded code counts and not its file, which may have been edited since.
"""

import contextlib
import dis
import functools
import sys
import sysconfig
from collections.abc import Iterator
from pathlib import Path
from types import CellType, CodeType, FunctionType, ModuleType
from typing import Any

from joblib.hashing import NumpyHasher

_VERSIONED = ("sklearn", *sys.builtin_module_names)  # a version number stands for their code
Definition = FunctionType | type | ModuleType


def _library_stamp(module: str) -> Any:
    """Return what changes with a library's module, or None for a user's own."""
    package = module.partition(".")[0]
    file = Path(getattr(sys.modules.get(module), "__file__", None) or "")
    if module == "__main__":  # a user's script, even where a profiler or debugger started it
        return None
    if package in _VERSIONED:
        return module
    if package == "swarmclust":  # whose optimisers a user may add to, and edit
        return file.read_bytes()
    is_installed = not {"site-packages", "dist-packages"}.isdisjoint(file.parts)
    if is_installed or file.is_relative_to(sysconfig.get_path("stdlib")):
        return module, file.stat().st_mtime
    return None


def _used_by(code: CodeType, namespace: dict[str, Any]) -> Iterator[Any]:
    """Yield the globals that code reads, and the modules that it imports when it runs."""
    steps = [step for step in dis.get_instructions(code) if step.opname != "EXTENDED_ARG"]
    for i, step in enumerate(steps):
        if step.opname in ("LOAD_GLOBAL", "LOAD_NAME"):
            yield namespace.get(step.argval)
        elif step.opname == "IMPORT_NAME":  # the two steps before it load its arguments
            level, names = steps[i - 2].argval, steps[i - 1].argval
            with contextlib.suppress(Exception):  # the run fails too, or does without it
                yield __import__(step.argval, namespace, None, names, level)
        elif isinstance(step.argval, CodeType):
            yield from _used_by(step.argval, namespace)


def _picklable(value: Any) -> Any:
    """Return the parts that matter of what pickle refuses, or records by name or in any order."""
    if isinstance(value, CodeType):
        return value.co_code, value.co_consts, value.co_names
    if isinstance(value, CellType):
        return value.cell_contents
    if isinstance(value, property | functools.cached_property):
        return value.fget if isinstance(value, property) else value.func
    if not isinstance(value, Definition) and hasattr(value, "__wrapped__"):
        return type(value), value.__wrapped__  # such as a static, cached or compiled function
    return set(value) if isinstance(value, frozenset) else value


class Fingerprint(NumpyHasher):
    """The hash of an estimator, an objective or any parameter.

    Attributes:
        digest: The hash.
        has_own_code: Whether the value holds any function or class of the user's.
    """

    def __init__(self, value: Any) -> None:
        super().__init__()
        self.has_own_code, self._definitions = False, list[Definition]()
        self.dump(value)
        for definition in self._definitions:  # each adds those that it uses to the list
            self.dump(self._contents(definition))
        self.digest = str(self.hash(None))

    def persistent_id(self, value: Any) -> int | None:
        """Tell pickle to record a definition by its place in the list."""
        if not isinstance(value, Definition):
            return None
        if value not in self._definitions:
            self._definitions.append(value)
        return self._definitions.index(value)

    def save(self, value: Any, **_: Any) -> None:
        """Record any value. pickle passes an option that joblib does not take."""
        try:
            super().save(_picklable(value))
        except Exception:  # whatever its own pickling raises
            super().save((type(value), repr(value)))

    def _contents(self, value: Definition) -> Any:
        if isinstance(value, FunctionType):
            module = value.__globals__.get("__name__")  # a decorator may have changed __module__
            held = value.__defaults__, value.__kwdefaults__, value.__closure__
        else:
            module, held = value.__module__ if isinstance(value, type) else value.__name__, None
        if (stamp := _library_stamp(str(module))) is not None:
            return stamp, value.__name__, held
        self.has_own_code = True
        if isinstance(value, FunctionType):
            return value.__code__, list(_used_by(value.__code__, value.__globals__)), held
        members = {  # without Python's own records, such as __dict__
            name: member
            for name, member in vars(value).items()
            if isinstance(member, FunctionType) or not name.startswith(("__", "_abc_"))
        }
        return value.__name__, getattr(value, "__bases__", None), members


def fingerprint(value: Any) -> str:
    """Return the digest of a value's `Fingerprint`."""
    return Fingerprint(value).digest
