from support.sandboxes import place  # noqa: F401
