"""Running learners in worlds: the one loop, and all that feeds, spreads and records it."""
