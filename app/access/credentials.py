"""Names, passwords and random tokens: what makes each good, and how each is stored."""

import hashlib
import secrets
import unicodedata
from functools import cache

from argon2 import PasswordHasher
from argon2.exceptions import VerifyMismatchError

from sinktrace.app.kit.audit.log import COMMAND_LINE, SERVICE
from sinktrace.app.kit.errors import ConflictError
from sinktrace.app.kit.settings import Settings
from sinktrace.models.errors import InputError

NOBODY = "nobody"
SHORTEST_PASSWORD, LONGEST_PASSWORD = 12, 256
_HASHER = PasswordHasher()


def folded(name: str) -> str:
    """One spelling for names that a reader would take to be the same."""
    return " ".join(unicodedata.normalize("NFKC", name).lower().split())


def checked_name(name: str, self_chosen: bool = False) -> str:
    """People may choose their name at a provider, and must not pass for the service or a key."""
    name = name.strip()
    if not (0 < len(name) <= 100 and name.isprintable()):
        raise InputError("A name must be 1 to 100 printable characters.")
    poses = self_chosen and (folded(name) == SERVICE or "(key " in folded(name))
    if poses or folded(name) in (COMMAND_LINE, NOBODY):
        raise InputError(f"The name {name!r} has its own meaning in the records. Choose another.")
    return name


def new_password() -> str:
    return "-".join(secrets.token_hex(3) for _ in range(4))


def first_password(settings: Settings) -> str | None:
    """For a person who is added or reinstated."""
    return new_password() if settings.passwords else None


def check_passwords_are_on(settings: Settings) -> None:
    if not settings.passwords:
        raise ConflictError("Passwords are switched off here. Everybody uses single sign-on.")


def hash_password(password: str) -> str:
    if not SHORTEST_PASSWORD <= len(password) <= LONGEST_PASSWORD:
        raise InputError(
            f"A password must be {SHORTEST_PASSWORD} to {LONGEST_PASSWORD} characters long."
        )
    if len(set(password)) < 5:
        raise InputError("A password must have at least 5 different characters.")
    return _HASHER.hash(_encoded(password))


def password_matches(password_hash: str | None, password: str) -> bool:
    """Takes as long without a hash, so that the time does not tell which names exist."""
    try:
        return _HASHER.verify(password_hash or _decoy(), _encoded(password))
    except VerifyMismatchError:
        return False


def digest(token: str) -> str:
    """Keys and cookies have 256 random bits, so a quick hash is enough."""
    return hashlib.sha256(token.encode()).hexdigest()


def _encoded(password: str) -> bytes:
    return unicodedata.normalize("NFKC", password).encode(errors="surrogatepass")


@cache
def _decoy() -> str:
    return _HASHER.hash(secrets.token_bytes())
