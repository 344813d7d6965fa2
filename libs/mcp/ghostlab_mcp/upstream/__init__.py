"""The lab as the web API behind a server. Slow libraries are imported only once a server sends a request."""
