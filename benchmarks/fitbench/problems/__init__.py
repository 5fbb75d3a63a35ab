"""The problems that backends solve, and the right answer to each."""
