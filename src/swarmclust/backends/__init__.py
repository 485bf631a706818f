"""Where the rows live. A back end runs a function on each block of rows and returns the answers."""
