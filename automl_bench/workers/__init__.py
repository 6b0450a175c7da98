"""Running jobs in worker processes, which the main process (the coordinator) can kill.

This package imports no heavy library, so workers can be started before the coordinator imports any.
"""
