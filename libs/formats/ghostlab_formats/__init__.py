"""Models of every file that users write or read, and of the requests that services answer."""
