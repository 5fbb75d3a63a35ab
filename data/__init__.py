"""Built-in datasets. Every file here is found by scanning."""
