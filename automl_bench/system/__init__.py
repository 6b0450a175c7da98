"""What differs between machines: signals, temporary folders, limits, shells and standard streams."""
