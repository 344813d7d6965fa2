"""A Podman with storage and settings of its own, and images made of this machine's programs."""

import os
import re
import shutil
import socket
import subprocess
import sys
import sysconfig
import tarfile
import tempfile
from contextlib import contextmanager
from functools import cache
from pathlib import Path

import pytest

from support.programs import ROOT

_SETTINGS = """
[containers]
default_ulimits = ["nofile=1024:1024", "nproc=4096:4096"]
netns = "host"  # A bridge would change this machine's network.
{more}
[engine]
runtime = "runc"
cgroup_manager = "cgroupfs"
events_logger = "file"
lock_type = "file"
tmp_dir = "{folder}/tmp"
[network]
network_config_dir = "{folder}/networks"
"""
_STORAGE = '[storage]\ndriver = "overlay"\ngraphroot = "{folder}/root"\nrunroot = "{folder}/run"\n'
_TOOLS = ("sh", "cat", "yes", "ln", "sleep", "head", "env", "rm", "touch", "mkdir", "setsid", "ls", "true", "uname")
_NOT_NEEDED = re.compile(r"/(site-packages|test|idlelib|tkinter|config-[^/]*|_tkinter[^/]*|[^/]*\.opt-\d\.pyc)$")


class Podman:
    def __init__(self, folder):
        self.folder = folder
        (folder / "storage.conf").write_text(_STORAGE.format(folder=folder))
        self.env = {
            "CONTAINERS_CONF": self.settings_with(""),
            "CONTAINERS_STORAGE_CONF": str(folder / "storage.conf"),
            "GHOSTLAB_SANDBOX_ENGINE": "podman",
            "GHOSTLAB_SANDBOX_CACHE": str(folder / "cache"),
        }
        self.image = cache(self._image)

    def settings_with(self, more):
        path = self.folder / f"containers-{len(more)}.conf"
        path.write_text(_SETTINGS.format(folder=self.folder, more=more))
        return str(path)

    def __call__(self, *words):
        done = subprocess.run(["podman", *words], env=os.environ | self.env, capture_output=True, text=True, input="")
        if done.returncode:
            raise OSError(done.stderr)
        return done.stdout

    def containers(self, *filters):
        return self("ps", "--all", "--format={{.Names}}", *filters).split()

    @contextmanager
    def serving(self):
        """Docker's API, for Docker's own client. Gives the value of DOCKER_HOST."""
        path = self.folder / "api.sock"
        with socket.create_server(str(path), family=socket.AF_UNIX) as listener:
            # As systemd hands over a socket, so that it takes connections from the start.
            script = "LISTEN_PID=$$ LISTEN_FDS=1 exec podman system service --time 0 3<&0 </dev/null"
            service = subprocess.Popen(["sh", "-c", script], stdin=listener, env=os.environ | self.env)
        try:
            yield f"unix://{path}"
        finally:
            service.terminate()
            service.wait()
            path.unlink(missing_ok=True)

    def _image(self, name):
        """`cat` is that one program, and `notes` a server on Node. Neither has a shell or Python."""
        files, changes = {}, ["ENV PATH=/usr/local/bin:/usr/bin:/bin"]
        if name == "cat":
            files, changes = _with_libraries({"/cat": shutil.which("cat")}), ['ENTRYPOINT ["/cat"]']
        elif name == "notes":
            files = _node() | {"/app/notes.mjs": ROOT / "tests/servers/notes.mjs"}
            changes += ['ENTRYPOINT ["node", "notes.mjs"]', 'CMD ["/tmp/notes"]', "WORKDIR /app", "USER 1000:1000"]
            changes += ["LABEL io.modelcontextprotocol.server.name=com.example/almanac"]
        else:
            files = _with_libraries({f"/bin/{tool}": shutil.which(tool) for tool in _TOOLS})
            files |= _python() if name == "python" else _node() | _npm() if name == "node" else {}
        with tarfile.open(archive := self.folder / f"{name}.tar", "w", dereference=True) as tar:
            for place, source in files.items():
                tar.add(source, place, filter=lambda member: None if _NOT_NEEDED.search(member.name) else member)
            if name == "notes":
                tar.add("/tmp", recursive=False)
            if name == "node":
                link = tarfile.TarInfo("usr/bin/npm")
                link.type, link.linkname = tarfile.SYMTYPE, os.path.realpath(shutil.which("npm"))
                tar.addfile(link)
        self("import", "--quiet", *(f"--change={change}" for change in changes), str(archive), f"localhost/{name}")
        archive.unlink()
        return f"localhost/{name}"


@contextmanager
def own_podman():
    folder = Path(tempfile.mkdtemp(prefix="gl-podman-"))  # Podman takes no long path.
    podman = Podman(folder)
    try:
        try:
            podman("run", "--rm", "--network=none", podman.image("cat"))
        except OSError as error:
            pytest.skip(f"this machine cannot run containers with podman and runc: {error}")
        yield podman
    finally:
        if shutil.which("podman"):
            subprocess.run(["podman", "rm", "--all", "--force", "--time=0"], env=os.environ | podman.env)
            clear = ["sh", "-c", 'umount "$0/root/overlay" 2>/dev/null; rm -rf "$0"', str(folder)]
            subprocess.run(clear if os.geteuid() == 0 else ["podman", "unshare", *clear], env=os.environ | podman.env)


def _with_libraries(files, *others):
    said = subprocess.run(["ldd", *files.values(), *others], capture_output=True, text=True).stdout
    libraries = re.findall(r"(/\S+) \(0x", said)
    # One outside the system's folders goes where the loader looks by default.
    return files | {each if each.startswith("/lib") else f"/lib/{Path(each).name}": each for each in libraries}


def _python():
    standard = Path(sysconfig.get_path("stdlib"))
    program = {"/usr/bin/python3": os.path.realpath(sys.executable)}
    program |= {"/usr/bin/uv": Path(sys.executable).with_name("uv")}
    files = _with_libraries(program, *standard.glob("lib-dynload/*.so")) | {f"/usr/lib/{standard.name}": standard}
    return files | {path: path for path in ("/usr/share/python-wheels", "/etc/os-release") if Path(path).exists()}


def _node():
    """Debian's build reads some of its own modules from files."""
    parts = ("cjs-module-lexer", "undici", "acorn", "acorn-walk", "minimatch")
    files = {str(path): path for part in parts if (path := Path("/usr/share/nodejs", part)).exists()}
    return files | _with_libraries({"/usr/bin/node": shutil.which("node")})


def _npm():
    package = Path(os.path.realpath(shutil.which("npm"))).parent.parent
    modules = package.parent if package.parent == Path("/usr/share/nodejs") else package
    return {str(modules): modules, "/usr/bin/env": shutil.which("env")}
