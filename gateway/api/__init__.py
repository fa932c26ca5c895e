"""The HTTP API and the page: who may call it, where it listens, and its routes."""
