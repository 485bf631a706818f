"""Why a column is left out, in the words that a user reads."""

# The user's request.
NOT_NAMED = "not in `columns`"
EXCLUDED = "in `exclude`"
DESCRIBED = "only described"
WEIGHTS = "weights"

# What the column's name and cells show.
EARLIER_OUTPUT = "earlier output"
KNOWN_CLASSES = "known classes"
IDENTIFIER = "identifier"
DATES = "dates"
YEARS = "calendar years"
TEXT = "text"
MIXED_WITH_TEXT = "numbers mixed with text"
RAGGED_LISTS = "lists of different lengths"
EMPTY = "empty"
MOSTLY_EMPTY = "mostly empty"
CONSTANT = "constant"

# What it would add to the other columns.
UNRELATED_FLAG = "unrelated flag, which `include` would use"
FLAG_BESIDE_EMBEDDING = "flag beside an embedding"
UNUSED_DUMMIES = "dummy columns"
NOT_A_PLACE = "no latitude or longitude"

# No value of a column with one of these reasons may be shown.
UNWANTED = (NOT_NAMED, EXCLUDED)
# A column with one of these sorts the rows into groups, even if it holds numbers.
GROUPING = (KNOWN_CLASSES, UNRELATED_FLAG, FLAG_BESIDE_EMBEDDING, UNUSED_DUMMIES)
