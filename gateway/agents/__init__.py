"""Coding agents behind one protocol: a registry, a folder for each kind, and what they share."""
