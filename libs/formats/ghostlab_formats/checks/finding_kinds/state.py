"""State: what shows when one reply is compared with another. Each is confirmed on a fresh server first."""

from ghostlab_formats.checks.findings import Kind

WRITE_NOT_READ_BACK = Kind(
    "write_not_read_back",
    "error",
    1,
    "A write succeeded, and a read returns another value, although plain values make the same trip.",
    "Store the value as it was given, or refuse it. Look for replacement patterns, encodings, and tests such as "
    "`if value` that drop 0 and false.",
)
WRITE_DAMAGES_DATA = Kind(
    "write_damages_data",
    "error",
    1,
    "A write changed or removed a field, a line or a record that it did not name.",
    "Change only what the call names. Leave out fields that were not passed, and keep distinct keys distinct.",
)
CONCURRENT_WRITE_LOST = Kind(
    "concurrent_write_lost",
    "error",
    1,
    "Of several writes sent at once, one that was acknowledged is missing, in two tries of three.",
    "Hold a lock from reading the store to writing it back. Agents send calls in parallel.",
)
LOST_ON_RESTART = Kind(
    "lost_on_restart",
    "error",
    1,
    "A description promises to keep data, and it is gone after a clean restart on the same files.",
    "Save before answering and load at the start, or say that the data lasts only for the session.",
)
DRY_RUN_WRITES = Kind(
    "dry_run_writes",
    "error",
    1,
    "A dry run changed what reads return, or changed files.",
    "Return before the first change when the flag is set.",
)
NOTHING_CHANGED = Kind(
    "nothing_changed",
    "error",
    2,
    "A write or a delete reported success and changed nothing. If the thing never existed, it is a warning.",
    "Check that the change took effect, and refuse with isError if it did not.",
)
DANGLING_REFERENCE = Kind(
    "dangling_reference",
    "warning",
    2,
    "A record refers to one that was deleted, or that never existed.",
    "Refuse unknown references, and remove the references to whatever is deleted.",
)
READS_DISAGREE = Kind(
    "reads_disagree",
    "error",
    2,
    "Small pages do not add up to one large page, a part of a read is not in the whole, or a listed record cannot "
    "be got.",
    "Make both reads use the same query, order and decoding. Check the first and last row of each page.",
)
FILTER_IGNORED = Kind(
    "filter_ignored",
    "error",
    2,
    "A filter returns the same records whatever its value. Where none is promised, it is a warning.",
    "Apply the filter, or remove the parameter. The model takes the result for the matches.",
)
ASSERTION_FAILED = Kind(
    "assertion_failed",
    "error",
    1,
    "A result does not satisfy an `assert` of its case.",
    "Make the server return the expected value, or correct the assertion.",
)
