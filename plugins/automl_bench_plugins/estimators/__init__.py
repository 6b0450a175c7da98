"""The estimators behind the built-in plugins.

A plugin imports its estimator inside its builder, so that listing plugins loads no heavy library. Use a real
import statement there: a resumed run reads those statements to find out whether a model's code has changed.
"""
