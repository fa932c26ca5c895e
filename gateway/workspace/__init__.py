"""What touches a project's files: notes, and the description and policy of a proposed change."""
