"""Measurements that explain a model or a table and need fits of their own. The report only draws them."""
