"""One fit: reduce the rows to points, search them, and polish the result on all rows."""
