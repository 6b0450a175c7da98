"""The built-in models, preprocessors and metrics. They use the public plugin contract alone."""
