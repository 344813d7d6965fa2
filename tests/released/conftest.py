from support.in_process import ghostlab  # noqa: F401
