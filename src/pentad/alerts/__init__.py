"""Watch production, and tell a channel when it gets worse and when it recovers."""
