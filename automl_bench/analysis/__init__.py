"""What the stored predictions say, as pure functions. Nothing here fits a model or writes to a run."""
