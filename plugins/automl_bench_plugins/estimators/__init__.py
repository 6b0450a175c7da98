"""Estimators that no library offers as needed. They are imported only when a plugin is built."""
