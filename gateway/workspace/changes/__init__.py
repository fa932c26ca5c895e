"""What is said and shown of a proposed change, and which changes need no asking. All of it blocks."""
