"""Private plumbing that every part shares."""
