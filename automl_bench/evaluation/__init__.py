"""Fitting and scoring one configuration on one fold. Knows nothing of searches, workers or storage."""
