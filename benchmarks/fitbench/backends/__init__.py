"""The backend interface, and how backends are found, checked and reused."""
