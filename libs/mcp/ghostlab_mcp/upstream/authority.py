"""The certificates of the hosts that the lab plays. Their key is made for one run, and stays outside the sandbox."""

import ssl
from functools import lru_cache

import trustme

_MOST_HOSTS = 256


class Authority:
    def __init__(self) -> None:
        self._ca = trustme.CA(organization_name="Ghostlab")
        self._context_of = lru_cache(_MOST_HOSTS)(self._issue)

    @property
    def certificate(self) -> bytes:
        return self._ca.cert_pem.bytes()

    @property
    def context(self) -> ssl.SSLContext:
        """A client that asks for no name has connected to a number."""
        return self._context_of("127.0.0.1")

    def _issue(self, host: str) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._ca.issue_cert(host).configure_cert(context)
        context.set_alpn_protocols(["http/1.1"])
        context.sni_callback = self._choose
        return context

    def _choose(self, connection: ssl.SSLObject, host: str | None, _: ssl.SSLContext) -> int | None:
        try:
            connection.context = self._context_of(host) if host else self.context
        except ValueError:
            return ssl.ALERT_DESCRIPTION_UNRECOGNIZED_NAME
        return None


@lru_cache(maxsize=32)
def authority_of(run_id: str) -> Authority:
    return Authority()
