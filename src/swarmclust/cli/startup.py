"""Keeping a command's start short."""

import sys
from importlib import import_module
from typing import Any


def import_sklearn_alone() -> None:
    """Import scikit-learn without pandas, which it loads if it can: a fifth of a small job."""
    modules: dict[str, Any] = sys.modules
    if "pandas" not in modules:
        modules["pandas"] = None
        try:
            import_module("sklearn")
        finally:
            del modules["pandas"]
