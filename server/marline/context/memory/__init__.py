"""What marline remembers of the user and their projects, and how it learns it."""
