"""From a file or a frame to a typed table, and from that to a prediction problem."""
