"""Tuning the models of one data set: a scheduler picks the next trial, and the loop runs it."""
