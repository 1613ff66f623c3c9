"""The provider's settings, checked as the web process starts."""

import json
import os
import ssl
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sinktrace.app.kit.errors import SetupError
from sinktrace.app.kit.roles import Role
from sinktrace.app.kit.settings import LOOPBACK, Settings

CALLBACK = "/sign-on/callback"
# An auditor is neither above nor below a reviewer, and must not decide what they examine.
_PRECEDENCE = (Role.ADMIN, Role.AUDITOR, Role.SUPERVISOR, Role.ANALYST)
_OWN = [name for name in Settings.model_fields if name.startswith("oidc_")]
NO_SIGN_ON = {name: Settings.model_fields[name].default for name in (*_OWN, "passwords")}
"""The defaults, for a service that must not follow the environment's."""


@dataclass(frozen=True)
class SignOnSettings:
    issuer: str
    client_id: str
    client_secret: str = field(repr=False)
    redirect_uri: str
    scopes: str
    groups_claim: str
    name_claim: str
    roles: Mapping[str, Role]
    trust: ssl.SSLContext

    def role_of(self, groups: Iterable[str]) -> Role | None:
        given = {self.roles.get(group) for group in groups}
        return next((role for role in _PRECEDENCE if role in given), None)


def sign_on_settings(settings: Settings) -> SignOnSettings | None:
    """None if no provider is set."""
    for variable in map(str.upper, os.environ):
        if variable.startswith(_variable("oidc_")) and variable not in map(_variable, _OWN):
            known = ", ".join(map(_variable, _OWN))
            raise SetupError(f"{variable} is no setting. Those of single sign-on are {known}.")
    if all(getattr(settings, name) == NO_SIGN_ON[name] for name in _OWN):
        if not settings.passwords:
            raise _refusal("passwords", "can be off only when SINKTRACE_OIDC_ISSUER is set")
        return None
    for name in ("oidc_issuer", "oidc_client_id", "oidc_client_secret", "oidc_roles", "public_url"):
        if not getattr(settings, name):
            raise _refusal(name, "must be set for single sign-on")
    for name in ("oidc_issuer", "public_url"):
        if not is_protected(getattr(settings, name)):
            raise _refusal(name, "must be an https:// address, or http:// on loopback")
    if "/.well-known/" in settings.oidc_issuer or "?" in settings.oidc_issuer:
        raise _refusal("oidc_issuer", "must be the issuer alone, with no /.well-known/ or query")
    if "openid" not in settings.oidc_scopes.split() or "," in settings.oidc_scopes:
        raise _refusal("oidc_scopes", "must include openid, with spaces between the scopes")
    return SignOnSettings(
        issuer=settings.oidc_issuer,
        client_id=settings.oidc_client_id,
        client_secret=settings.oidc_client_secret.get_secret_value(),
        redirect_uri=settings.public_url + CALLBACK,
        scopes=" ".join(settings.oidc_scopes.split()),
        groups_claim=settings.oidc_groups_claim,
        name_claim=settings.oidc_name_claim,
        roles=_roles(settings.oidc_roles),
        trust=_trust(settings),
    )


def is_protected(address: str, plain_hosts: Sequence[str] = LOOPBACK) -> bool:
    """Whether a code or secret may be sent there."""
    try:
        url = urlsplit(address)
        plain = not (url.username or url.fragment or url.port == 0 or " " in address)
    except ValueError:
        return False
    private = url.scheme == "https" or (url.scheme == "http" and url.hostname in plain_hosts)
    return bool(url.hostname) and address.isprintable() and plain and private


def _roles(given: str) -> dict[str, Role]:
    try:
        pairs = json.loads(given, object_pairs_hook=tuple)
    except ValueError:
        pairs = None
    if not (pairs and isinstance(pairs, tuple)):
        raise _refusal("oidc_roles", 'must be JSON like {"GROUP": "analyst", "OTHER": "admin"}')
    roles: dict[str, Role] = {}
    for group, role in pairs:
        if role not in _PRECEDENCE:
            choices = ", ".join(_PRECEDENCE)
            raise _refusal("oidc_roles", f"maps {group!r} to {role!r}, which is none of {choices}")
        if not group or group in roles:
            raise _refusal("oidc_roles", f"has an empty or repeated group: {group!r}")
        roles[group] = Role(role)
    return roles


def _trust(settings: Settings) -> ssl.SSLContext:
    try:
        return ssl.create_default_context(cafile=settings.oidc_ca_file)
    except OSError:
        raise _refusal("oidc_ca_file", "must name a readable file of PEM certificates") from None


def _variable(name: str) -> str:
    return f"SINKTRACE_{name.upper()}"


def _refusal(name: str, rule: str) -> SetupError:
    return SetupError(f"{_variable(name)} {rule}.")
