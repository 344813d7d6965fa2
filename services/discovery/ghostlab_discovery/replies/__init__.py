"""What one reply says about the server. Nothing here does I/O."""
