"""`marline mcp`: another agent hands over a task."""
