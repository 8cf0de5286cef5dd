"""What the loop does for a model that is too small to find its own way through a task."""
