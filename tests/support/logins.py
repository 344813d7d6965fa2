"""A person who agrees to log in, and whose browser follows the link."""

import sys
from urllib.request import ProxyHandler, build_opener

from ghostlab.frontend import Frontend

_FOLLOW = "import sys, urllib.request as web; web.build_opener(web.ProxyHandler({})).open(sys.argv[1])"
BROWSER = {"BROWSER": f"{sys.executable} -ISc '{_FOLLOW}' %s"}
"""For a command's environment."""


def follow(link):
    """In place of `webbrowser.open`."""
    build_opener(ProxyHandler({})).open(link).close()


class Person(Frontend):
    can_ask = True

    def __init__(self, agrees=True):
        self.agrees = agrees
        self.questions = []

    async def ask(self, question):
        self.questions.append(question)
        return self.agrees
