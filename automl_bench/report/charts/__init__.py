"""Charts as plain Plotly dictionaries: importing Plotly's Python classes would take longer than the report."""
