"""What the lab can find wrong with a target."""
