"""Calls over SIP: who gets in, the trunk, and ringing the owner."""
