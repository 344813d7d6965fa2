"""The size that an upload may have. The gateway enforces it, and announces it so that a client can refuse first."""

from ghostlab_formats.errors import UsageError

UPLOAD_LIMIT_HEADER = "ghostlab-upload-limit"


def require_within_limit(size: int, limit: int) -> None:
    if size > limit:
        raise UsageError(
            f"An upload may hold {limit:,} bytes in this lab (GHOSTLAB_MAX_ARTIFACT_SIZE). "
            "Upload less, or put the files in the sandbox's image."
        )
