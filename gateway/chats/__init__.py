"""Chats: their turns, the agent that answers them, and the record of both. Work here outlives any call."""
