"""`web_fetch`. Only `tool` is imported at start."""
