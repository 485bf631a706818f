"""One module a suite. Its ``run(data)`` returns Markdown for the docs' section of the same name."""
