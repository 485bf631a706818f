"""Results as one self-contained HTML page, and in words."""
