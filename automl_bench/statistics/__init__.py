"""What the stored predictions say. Nothing here fits a model."""
