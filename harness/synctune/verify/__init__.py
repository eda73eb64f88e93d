"""What a target should hold, against what it does."""
