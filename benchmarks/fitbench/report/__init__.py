"""The HTML and Markdown report of a saved run."""
