"""Splitting a problem's rows. Every split keeps groups and copies together, and respects time order."""
