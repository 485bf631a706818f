"""The five papers' experiments. Each is a file in ``setups``, run through `compare`."""
