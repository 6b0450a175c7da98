"""From a file or a frame to a typed table, and the prediction problem posed on it."""
