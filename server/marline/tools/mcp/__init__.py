"""The MCP client. Only `link` imports the SDK, which takes a second to load."""
