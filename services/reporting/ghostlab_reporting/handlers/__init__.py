"""One module for each request that this service answers, named after it."""
