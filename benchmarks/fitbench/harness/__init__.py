"""Plans cases, measures them in worker processes and saves what comes back."""
