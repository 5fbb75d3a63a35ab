"""What to run: the settings of a run, and the TOML files that hold them."""
