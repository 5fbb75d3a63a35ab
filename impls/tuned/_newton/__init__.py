"""Newton's method for small logistic problems. The underscore keeps Numba unimported till then."""
