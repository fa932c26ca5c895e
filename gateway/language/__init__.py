"""What the caller's words mean, and what the gateway says. Each language has a folder."""
