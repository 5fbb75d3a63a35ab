"""Built-in backends. Every file or package here is found by scanning."""
