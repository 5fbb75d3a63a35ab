"""`fitbench check`: tries a backend on small problems with known answers."""
