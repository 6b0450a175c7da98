"""Which of a table's columns matter, and how few of them are enough."""
