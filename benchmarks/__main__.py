"""Run suites, print their tables and put them into the docs."""

import os
import pkgutil
import re
from importlib import import_module
from pathlib import Path

import cyclopts

from benchmarks import suites

DOCS = Path(__file__).parents[1] / "docs"


def main(data: Path, /, *names: str, write: bool = True) -> None:
    """Measure swarmclust and its peers in one run, on one thread unless a suite says otherwise.

    Args:
        data: The folder of benchmark data; see docs/benchmarks/index.md.
        names: Modules of benchmarks/suites. All of them by default.
        write: Replace each suite's tables in the docs. Figures are redrawn either way.
    """
    for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE"):  # these slow the peers' BLAS
        os.environ.pop(name, None)
    for name in ("OMP", "OPENBLAS", "MKL", "NUMBA"):
        os.environ[f"{name}_NUM_THREADS"] = "1"
    os.environ["POLARS_MAX_THREADS"] = "1"
    known = [module.name for module in pkgutil.iter_modules(suites.__path__)]
    if unknown := [name for name in names if name not in known]:
        raise SystemExit(f"There is no suite {unknown[0]}. Choose from {', '.join(known)}.")
    for name in names or known:
        text = import_module(f"{suites.__name__}.{name}").run(data)
        print(f"## {name}\n\n{text}\n", flush=True)
        section = re.compile(f"(<!-- {name} -->).*?(<!-- /{name} -->)", re.DOTALL)
        for page in DOCS.rglob("*.md") if write else ():
            old = page.read_text(encoding="utf-8")
            if found := section.search(old):
                new = f"{old[: found.end(1)]}\n{text}\n{old[found.start(2) :]}"
                page.write_text(new, encoding="utf-8")


if __name__ == "__main__":
    cyclopts.run(main)
