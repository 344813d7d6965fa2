"""Where logins are kept: a folder for each server, in the user's home, that only the user can open."""

import shutil
from pathlib import Path
from urllib.parse import urlsplit

from pydantic import Field

from ghostlab_formats.document import Document
from ghostlab_formats.errors import UsageError
from ghostlab_formats.files import write_atomically
from ghostlab_formats.security.logins import logins_folder, server_key

_SETTINGS_FILE = "login.json"


class LoginSettings(Document):
    """What it takes to renew the tokens, or to log in again."""

    url: str
    client_id: str = ""
    client_secret: str = Field(default="", repr=False)
    issuer: str = ""
    redirect_uri: str = ""
    scopes: list[str] = Field(default_factory=list)

    @property
    def host(self) -> str:
        """For messages, since the rest of the URL may hold a secret."""
        return urlsplit(self.url).netloc


def folder_of(url: str) -> Path:
    return logins_folder(Path.home()) / server_key(url)


def private_folder_of(url: str) -> Path:
    folder = folder_of(url)
    for each in (folder.parent, folder):
        each.mkdir(mode=0o700, parents=True, exist_ok=True)
        each.chmod(0o700)
    return folder


def is_saved(url: str) -> bool:
    return (folder_of(url) / _SETTINGS_FILE).is_file()


def saved_settings(url: str) -> LoginSettings | None:
    if not is_saved(url):
        return None
    try:
        return LoginSettings.model_validate_json((folder_of(url) / _SETTINGS_FILE).read_bytes())
    except ValueError:
        raise UsageError(f"The login in {folder_of(url)} is damaged. Run `ghostlab login` again.") from None


def save_settings(settings: LoginSettings) -> None:
    path = private_folder_of(settings.url) / _SETTINGS_FILE
    write_atomically(path, settings.to_json())
    path.chmod(0o600)


def remove(url: str) -> None:
    if folder_of(url).exists():
        shutil.rmtree(folder_of(url))
