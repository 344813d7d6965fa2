"""Skills on disk."""


def header(name, description=None, more=""):
    return f"---\nname: {name}\ndescription: {description or f'Does {name}'}\n{more}---\n"


def write_skill(folder, text, files=None):
    for name, content in {"SKILL.md": text, **(files or {})}.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode())
    return folder
