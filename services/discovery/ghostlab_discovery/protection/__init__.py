"""The checks of a server that was given a credential. They only read."""
