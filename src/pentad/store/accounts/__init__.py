"""People, their roles, sessions and links, and what they did."""
