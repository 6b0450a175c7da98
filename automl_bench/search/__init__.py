"""Choosing what to fit next, recording how it did, and concluding."""
