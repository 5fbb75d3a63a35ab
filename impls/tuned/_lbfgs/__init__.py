"""Logistic regression by preconditioned L-BFGS. Importing it loads Numba."""
