"""Our own solvers. Each module declares the `tuned` backend for one model."""
