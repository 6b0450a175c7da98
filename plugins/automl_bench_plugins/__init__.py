"""The built-in models, preprocessors and metrics. They import only the public names of automl_bench."""
