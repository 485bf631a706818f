"""``python -m swarmclust``."""

from swarmclust.cli import main

if __name__ == "__main__":
    main()
