"""What the same five jobs cost with marline, goose and opencode. See docs/benchmarks.md."""
