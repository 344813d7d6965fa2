"""A script that runs `ghostlab` in a fork of a process that has the slow libraries imported already.

    fork_server.py serve LISTENER_FD SCRIPT     serves until its stdin closes
    fork_server.py run SOCKET [ARG ...]         lends a fork its folder, environment and streams, and exits as it does

Of the product it holds only parts with no state, with their validators, patterns and templates compiled. It leaves out
grpc and numpy, which start threads. `run` starts for each command, so what only `serve` needs is imported there.
"""

import marshal
import os
import socket
import sys

LIBRARIES = """
    aiohttp.web alembic.command dotenv genai_prices.data httpx jinja2 jsonschema mcp.shared.inbound
    openai.resources.chat opentelemetry.sdk.trace.export playwright.async_api prometheus_client pydantic_ai.direct
    pydantic_ai.models.anthropic pydantic_ai.models.openai pydantic_settings regex rich.status
    sqlalchemy.dialects.sqlite structlog typer yaml zstandard
"""
STATELESS_PARTS = """
    ghostlab_discovery.lint ghostlab_discovery.replies.faults ghostlab_discovery.values.maker
    ghostlab_reporting.history.store ghostlab_reporting.reports
"""


def run(address, *arguments):
    with socket.socket(socket.AF_UNIX) as connection:
        connection.connect(address)
        socket.send_fds(connection, [b"."], [0, 1, 2])
        connection.sendall(marshal.dumps((arguments, os.getcwd(), dict(os.environ))))  # noqa: PTH109
        sys.exit(int(connection.recv(16)))


def serve(listener_fd, script):
    with socket.socket(fileno=int(listener_fd)) as listener:
        connection = _accept_in_a_fork(listener)
    with connection, connection.makefile("rb") as request:
        streams = socket.recv_fds(connection, 1, 3)[1]
        arguments, folder, environment = marshal.load(request)
        if command := os.fork():
            _report_exit(command, connection)
    for number, stream in enumerate(streams):
        os.dup2(stream, number)
        os.close(stream)
    os.chdir(folder)
    # ghostlab_wire set these as it was imported, and grpc has yet to read them.
    for_grpc = {name: value for name, value in os.environ.items() if name.startswith("GRPC_")}
    os.environ.clear()
    os.environ.update(for_grpc | environment)
    sys.argv = [script, *arguments]
    _run_to_exit(script)


def _run_to_exit(script):
    """Ends as Python does, but for taking every module apart, which costs more than many a command."""
    import atexit
    import runpy
    import threading

    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as ending:
        if not isinstance(ending.code, int):
            raise
        threading._shutdown()
        atexit._run_exitfuncs()
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(ending.code)


def _accept_in_a_fork(listener):
    import contextlib
    import select

    is_loaded = False
    while sys.stdin not in select.select([listener, sys.stdin], [], [])[0]:
        if not is_loaded:  # Only now, so that tests which run no command pay nothing.
            _load()
            is_loaded = True
        connection, _ = listener.accept()
        if os.fork() == 0:
            return connection
        connection.close()
        with contextlib.suppress(ChildProcessError):
            while os.waitpid(-1, os.WNOHANG)[0]:
                pass
    os._exit(0)


def _load():
    import gc
    import importlib
    import pkgutil

    gc.disable()
    import ghostlab_formats
    from ghostlab_formats.document import Document
    from ghostlab_formats.reports.results import Results
    from ghostlab_formats.reports.run_record import RunRecord
    from ghostlab_reporting.dashboard.page import dashboard_html

    formats = [each.name for each in pkgutil.walk_packages(ghostlab_formats.__path__, "ghostlab_formats.")]
    for name in LIBRARIES.split() + formats + STATELESS_PARTS.split():
        importlib.import_module(name)
    models = [Document]
    for model in models:
        model.model_rebuild()
        models += model.__subclasses__()
    dashboard_html(RunRecord(results=Results(id="empty", results=[])))
    gc.freeze()
    gc.enable()


def _report_exit(command, connection):
    import signal
    import threading

    def kill_if_the_caller_leaves():
        connection.recv(1)
        if not ended.is_set():
            os.kill(command, signal.SIGKILL)

    ended = threading.Event()
    threading.Thread(target=kill_if_the_caller_leaves, daemon=True).start()
    try:
        status = os.waitpid(command, 0)[1]
        ended.set()
        connection.sendall(b"%d" % os.waitstatus_to_exitcode(status))
    finally:
        os._exit(0)


if __name__ == "__main__":
    {"run": run, "serve": serve}[sys.argv[1]](*sys.argv[2:])
