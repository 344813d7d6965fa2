"""OAuth on the user's side. Refresh tokens and client secrets never leave it."""
