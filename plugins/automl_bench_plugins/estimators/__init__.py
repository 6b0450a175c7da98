"""The estimators behind the built-in plugins.

A plugin imports its estimator inside its builder, so that listing plugins loads no heavy library.
"""
