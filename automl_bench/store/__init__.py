"""A run on disk. Reading one unpickles nothing."""
