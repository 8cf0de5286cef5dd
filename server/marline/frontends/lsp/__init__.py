"""The Language Server Protocol, on stdio or inside the ACP pipe."""
