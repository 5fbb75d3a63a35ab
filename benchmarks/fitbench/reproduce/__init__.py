"""`fitbench reproduce`: the published figures of two tutorials, recomputed."""
