"""The life of a run: creating it, searching each data set, finalising the results, and resuming."""
