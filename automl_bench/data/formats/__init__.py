"""Getting cells out of each kind of source. Nothing here decides what a column means."""
