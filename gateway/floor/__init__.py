"""Decides who may speak, and what the caller's words are for: events in, actions out."""
