"""Keeping a command's start short."""

import sys
from importlib import import_module
from types import ModuleType
from typing import Any


class _Deferred(ModuleType):
    """Stands in for a module, which is imported only if something in it is used."""

    def __getattr__(self, name: str) -> Any:
        if sys.modules.get(self.__name__) is self:
            del sys.modules[self.__name__]
        return getattr(import_module(self.__name__), name)


def import_sklearn_alone() -> None:
    """Import scikit-learn without pandas and scipy.stats, which would be half of a small job."""
    modules: dict[str, Any] = sys.modules
    stand_ins = {"pandas": None, "scipy.stats": _Deferred("scipy.stats")}
    stand_ins = {name: module for name, module in stand_ins.items() if name not in modules}
    modules.update(stand_ins)
    try:
        import_module("sklearn.pipeline")
    finally:
        for name, module in stand_ins.items():
            if name in modules and modules[name] is module:
                del modules[name]
