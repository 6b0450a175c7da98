"""From a run to what people read: text for the terminal and files, and HTML."""
