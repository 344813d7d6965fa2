"""The files that a server is published with: `server.json`, and a bundle with its manifest."""
