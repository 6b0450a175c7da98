"""Deciding what each column holds, and turning its cells into numbers."""
