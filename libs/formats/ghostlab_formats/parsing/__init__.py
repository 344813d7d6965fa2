"""Reading and writing users' JSON and YAML, with errors that name the file, the key and the fix."""
