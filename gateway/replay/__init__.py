"""Calls played from scenarios on audio time, and real calls recorded as scenarios."""
