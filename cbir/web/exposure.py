"""Who else can reach the server."""

import ipaddress

from cbir.errors import OptionError

MIN_TOKEN = 16  # characters: too many to guess over a network


def check_exposure(host: str, token: str | None) -> None:
    if token and not (token.isascii() and token.isprintable()):
        raise OptionError("the token must travel in an HTTP header; use only ASCII letters, digits and punctuation")
    if not is_loopback(host) and len(token or "") < MIN_TOKEN:
        raise OptionError(
            f"{host}: other machines could see the cases; "
            f"give a token of {MIN_TOKEN} characters or more, or give neither --token nor --no-token"
        )


def is_loopback(host: str) -> bool:
    """No name but localhost counts, as another could resolve to anything."""
    try:
        return ipaddress.ip_address(host).is_loopback
    except ValueError:
        return host.lower() == "localhost"
