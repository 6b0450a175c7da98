"""Running jobs in processes that can be killed. Imports nothing heavy, so workers can start first."""
