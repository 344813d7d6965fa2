"""The client that the official suite's `auth/` scenarios drive: the product's own login, and its `ghostlab_server`.

A script stands in for the person and the browser. `check` would not do, since the mocks fault its wrong tokens.
"""

import json
import os
import sys
import webbrowser
from contextlib import closing

from ghostlab.frontend import using
from ghostlab.servers.calling import start_server
from ghostlab.servers.login import login
from ghostlab_formats.checks.findings import catalogue
from ghostlab_formats.errors import GhostlabError
from support.logins import Person, follow

ANY_PORT = "http://127.0.0.1:0/callback"


def main(url, scenario, context):
    webbrowser.open = follow
    options = {}
    if secret := context.get("private_key_pem") or context.get("client_secret"):
        os.environ["GHOSTLAB_OAUTH_CLIENT_SECRET"] = secret
    if scenario.startswith("auth/client-credentials"):
        options["oauth_client_id"] = context["client_id"]
    elif scenario == "auth/basic-cimd":
        login(url, oauth_client_id="https://conformance-test.local/client-metadata.json", redirect_uri=ANY_PORT)
    elif "client_id" in context:
        login(url, oauth_client_id=context["client_id"], redirect_uri=ANY_PORT)
    with using(Person()), closing(start_server(url, accept=list(catalogue()), allow_tool=["*"], **options)) as server:
        server.call("test-tool")


if __name__ == "__main__":
    given = json.loads(os.environ.get("MCP_CONFORMANCE_CONTEXT", "{}"))
    try:
        main(sys.argv[-1], os.environ["MCP_CONFORMANCE_SCENARIO"], given)
    except GhostlabError as error:
        sys.exit(f"error: {error}")
