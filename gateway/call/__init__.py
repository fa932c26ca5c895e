"""A call: joins one Line to the chats that it follows, and carries out what the floor decides."""
