"""Clustering by density: neighbours, densities, peaks and their number."""
