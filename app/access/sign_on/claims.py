"""What a checked ID token says of whoever is signing on."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from sinktrace.app.access.sign_on.provider import ProviderError
from sinktrace.app.access.sign_on.settings import SignOnSettings
from sinktrace.app.kit.roles import Role

_NAMING = ("preferred_username", "email", "name", "upn", "nickname")
_LONGEST = 320


@dataclass(frozen=True)
class Visitor:
    """`names` holds all that they are called, and first the one that a new person would get."""

    issuer: str
    subject: str
    names: list[str]
    email: str
    role: Role | None
    has_groups_claim: bool


def visitor_of(settings: SignOnSettings, claims: Mapping[str, Any]) -> Visitor:
    groups = _claim(claims, settings.groups_claim)
    # Entra ID does this past 200 groups. It does not say that they are in none.
    if groups is None and _claim(claims, f"_claim_names.{settings.groups_claim}"):
        raise ProviderError(
            "The provider left your groups out of the ID token, as they are too many. It must be "
            "set to send only those of this application."
        )
    listed = groups if isinstance(groups, list) else [groups]
    named = [_text(_claim(claims, name)) for name in (settings.name_claim, *_NAMING)]
    full_name = f"{_text(claims.get('given_name'))} {_text(claims.get('family_name'))}".strip()
    return Visitor(
        issuer=settings.issuer,
        subject=claims["sub"],
        names=[name for name in (*named, full_name, claims["sub"]) if name],
        email=_text(claims.get("email")),
        role=settings.role_of(str(group) for group in listed if type(group) in (str, int)),
        has_groups_claim=groups is not None,
    )


def _claim(claims: object, name: str) -> object:
    """A name with dots is a path, unless a claim has that very name."""
    if not isinstance(claims, Mapping):
        return None
    outer, dot, inner = name.partition(".")
    return _claim(claims.get(outer), inner) if dot and name not in claims else claims.get(name)


def _text(given: object) -> str:
    printable = "".join(filter(str.isprintable, given)) if isinstance(given, str) else ""
    return printable.strip()[:_LONGEST]
