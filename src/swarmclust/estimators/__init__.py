"""The scikit-learn edge: input is checked here, once, and plain functions do the work."""
