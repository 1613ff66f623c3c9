"""Which URLs may be called. The parser here is the one that makes the call."""

from ipaddress import ip_address

import httpx2

from sinktrace.app.kit.settings import Settings


def allowed_hosts(settings: Settings) -> list[str]:
    return [host for host in settings.webhook_hosts.split(",") if host]


def host_of(url: str) -> str:
    """As the setting spells it."""
    host = httpx2.URL(url).raw_host.decode()
    try:
        return str(ip_address(host))
    except ValueError:
        return host


def why_not_callable(settings: Settings, url: str) -> str | None:
    try:
        parsed, host = httpx2.URL(url), host_of(url)
    except (httpx2.InvalidURL, ValueError):
        return "That is not a valid URL."
    if parsed.scheme not in ("http", "https") or not host:
        return "The URL must begin with https:// and a host."
    if not 0 < (443 if parsed.port is None else parsed.port) < 2**16:
        return "The URL's port must be from 1 to 65535."
    if parsed.userinfo:
        return "The URL must hold no name or password. A receiver checks each call's signature."
    if host not in allowed_hosts(settings):
        return f"The host {host} is not in SINKTRACE_WEBHOOK_HOSTS, which the operator sets."
    if parsed.scheme == "http" and not _is_loopback(host):
        return "Plain HTTP is allowed only to this machine's loopback address. Use https://."
    return None


def _is_loopback(host: str) -> bool:
    try:
        return ip_address(host).is_loopback
    except ValueError:
        return host == "localhost"
