"""Skills: the format, what hosts make of it, and the files that go with `SKILL.md`."""

from ghostlab_formats.checks.findings import Kind

SKILL_FRONT_MATTER = Kind(
    "skill_front_matter",
    "error",
    1,
    "`SKILL.md` does not open with YAML that can be read, so hosts skip the skill.",
    "Start SKILL.md with `name` and `description` between two `---` lines, and quote text that holds ': '.",
)
SKILL_NAME = Kind(
    "skill_name",
    "error",
    2,
    "The `name` is missing or breaks the format. One that only differs from its folder's is a warning.",
    "Use the folder's name: 1 to 64 lower-case letters and digits, with single hyphens between them.",
)
SKILL_DESCRIPTION = Kind(
    "skill_description",
    "error",
    1,
    "The `description` is missing, or has over 1,024 characters.",
    "Say what the skill does and when to use it, in at most 1,024 characters.",
)
SKILL_FIELD = Kind(
    "skill_field",
    "warning",
    3,
    "`compatibility`, `metadata`, `license` or `allowed-tools` has a form that the format does not allow.",
    "Write it as text. `metadata` is a map of text to text.",
)
SKILL_HOST_RULE = Kind(
    "skill_host_rule",
    "warning",
    2,
    "One host refuses, skips or misreads the skill. The finding names the host, the source and its date.",
    "Change what the finding names, if the skill is meant for that host.",
)
SKILL_FILE_MISSING = Kind(
    "skill_file_missing",
    "error",
    2,
    "The text names a file that the skill lacks. It is a warning if it may be an example, or a file of the user's.",
    "Add the file, or correct its path. Paths start at the skill's folder.",
)
SKILL_FILE_CASE = Kind(
    "skill_file_case",
    "error",
    2,
    "A file is there only in another letter case, which works on macOS and Windows and fails on Linux.",
    "Spell the path as the file is named.",
)
SKILL_FILE_OUTSIDE = Kind(
    "skill_file_outside",
    "warning",
    2,
    "A path or a symbolic link leads out of the skill's folder, and so breaks when the skill is installed alone.",
    "Copy the file into the skill's folder.",
)
SKILL_SCRIPT_SYNTAX = Kind(
    "skill_script_syntax",
    "error",
    1,
    "A script does not parse. It is a warning if it may be a template, or need a newer Python than the lab's.",
    "Correct the script at that line.",
)
SKILL_FILE_UNCHECKED = Kind(
    "skill_file_unchecked",
    "warning",
    4,
    "A file was too large or could not be read, or the sandbox had nothing to parse a script with.",
    "Check that file by hand, or remove what kept the lab from it.",
)
SKILL_SECRET = Kind(
    "skill_secret",
    "error",
    1,
    "A file of the skill holds a private key or a provider's token.",
    "Remove it, and rotate it if the skill has been shared. Have scripts read it from a variable.",
    security=True,
)
SKILL_TOO_LONG = Kind(
    "skill_too_long",
    "warning",
    3,
    "`SKILL.md` has over 500 lines or about 5,000 tokens, all of which each use of the skill pays for.",
    "Move detail to files under references/, and say when to read each.",
)
SKILL_COLLISION = Kind(
    "skill_collision",
    "error",
    2,
    "Two skills of one folder have the same name. Nearly the same description, or folders apart, is a warning.",
    "Give each its own name, and a description that tells a model which one to choose.",
)
