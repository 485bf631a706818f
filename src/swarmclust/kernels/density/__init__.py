"""Kernels for neighbours, densities and peaks."""
