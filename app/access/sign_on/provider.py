"""Talking to the provider: discovery, the code flow with PKCE, and checking the ID token.

Nothing is cached. Sign-ons are rare, and so a key that the provider adds or withdraws counts at
once, in every process.
"""

import re
import ssl
from collections.abc import AsyncIterator, Mapping
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any
from urllib.parse import urlsplit

import anyio
import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.httpx_client import AsyncOAuth2Client
from authlib.oidc.core import CodeIDToken
from joserfc import jwt
from joserfc.errors import ClaimError, ExpiredTokenError, JoseError
from joserfc.jwk import KeySet
from joserfc.jws import JWSRegistry

from sinktrace.app.access.sign_on.attempts import AttemptSecrets
from sinktrace.app.access.sign_on.identities import is_subject
from sinktrace.app.access.sign_on.settings import SignOnSettings, is_protected
from sinktrace.app.kit.errors import error_behind
from sinktrace.app.kit.settings import LOOPBACK
from sinktrace.models.errors import SinktraceError

WAIT_SECONDS = 5
_CLOCK_SKEW_SECONDS = 60
_CALLS_AT_ONCE = 20
_LONGEST_HEADER = 32_768
_ASYMMETRIC = [
    *(f"{family}{bits}" for family in ("RS", "PS", "ES") for bits in (256, 384, 512)),
    *("EdDSA", "Ed25519", "Ed448"),
]
_ENDPOINTS = ("authorization_endpoint", "token_endpoint", "jwks_uri")
_CLAIMS = {"iss": "issuer", "aud": "audience", "azp": "authorized party", "sub": "subject"}
_START_TIMES = ("iat", "nbf")


class SignOnError(SinktraceError):
    """Its words are for the page and the log, so they hold no code, token or claim's value."""

    status = 401


class ProviderError(SignOnError):
    """The provider cannot be reached, or its answer cannot be used."""

    status = 502


class Provider:
    def __init__(self, settings: SignOnSettings) -> None:
        self.settings = settings
        self._is_local = urlsplit(settings.issuer).hostname in LOOPBACK
        self._calls = anyio.CapacityLimiter(_CALLS_AT_ONCE)

    async def authorization_url(self, attempt: AttemptSecrets, ask_again: bool) -> str:
        """With `ask_again`, the provider is asked not to go by its own session."""
        async with self._in_time(), self._client() as client:
            found = await self._discover(client)
            address, _ = client.create_authorization_url(
                found.authorization_endpoint,
                attempt.state,
                attempt.verifier,
                nonce=attempt.nonce,
                prompt="login" if ask_again else None,
            )
        return address

    async def claims(self, attempt: AttemptSecrets, answer: Mapping[str, str]) -> dict[str, Any]:
        """Those of the ID token, once checked. `answer` is the query that the browser brought."""
        if answer.get("iss", self.settings.issuer) != self.settings.issuer:
            raise SignOnError("The answer is from another issuer.")
        if "error" in answer or not answer.get("code"):
            raise SignOnError(f"The provider did not sign you in ({_code(answer.get('error'))}).")
        async with self._in_time():
            async with self._client() as client:
                found = await self._discover(client)
            async with self._client(found.auth_method) as client:
                tokens = await client.fetch_token(
                    found.token_endpoint,
                    grant_type="authorization_code",
                    code=answer["code"],
                    code_verifier=attempt.verifier,
                )
                keys = KeySet.import_key_set(await _fetch(client, found.jwks_uri))
        return self._checked(tokens, keys, attempt.nonce)

    def _client(self, auth_method: Any = None) -> AsyncOAuth2Client:
        return AsyncOAuth2Client(
            self.settings.client_id,
            self.settings.client_secret,
            auth_method,
            scope=self.settings.scopes,
            redirect_uri=self.settings.redirect_uri,
            code_challenge_method="S256",
            verify=self.settings.trust,
            follow_redirects=False,
            # A proxy from the environment must not be handed plain HTTP.
            trust_env=not self._is_local,
        )

    @asynccontextmanager
    async def _in_time(self) -> AsyncIterator[None]:
        """One limit for all the calls of a request, which hold no thread meanwhile."""
        try:
            with anyio.fail_after(WAIT_SECONDS):
                async with self._calls:
                    yield
        except (TimeoutError, httpx2.TimeoutException):
            raise ProviderError(f"The provider did not answer within {WAIT_SECONDS} s.") from None
        except httpx2.HTTPStatusError as error:
            status = error.response.status_code
            raise ProviderError(f"The provider answered with status {status}.") from None
        except httpx2.HTTPError as error:
            if error_behind(error, ssl.SSLCertVerificationError):
                raise ProviderError("The provider's certificate is not trusted.") from None
            raise ProviderError("The provider cannot be reached.") from None
        except AuthlibBaseError as error:
            raise ProviderError(f"The provider gave no token ({_code(error.error)}).") from None
        except (ValueError, KeyError, TypeError, JoseError, httpx2.InvalidURL):
            raise ProviderError("The provider's answer is not that of OpenID Connect.") from None

    async def _discover(self, client: AsyncOAuth2Client) -> "_Discovered":
        issuer = self.settings.issuer
        found = await _fetch(client, f"{issuer.rstrip('/')}/.well-known/openid-configuration")
        if found["issuer"] != issuer:
            raise ProviderError(
                f"The provider calls itself {str(found['issuer'])[:200]!r}, which "
                "SINKTRACE_OIDC_ISSUER must match exactly."
            )
        for name in _ENDPOINTS:
            if not is_protected(str(found[name]), LOOPBACK if self._is_local else ()):
                raise ProviderError(f"The provider's {name} is not an HTTPS address.")
        methods = found.get("token_endpoint_auth_methods_supported") or ()
        by_post = "client_secret_post" in methods and "client_secret_basic" not in methods
        return _Discovered(
            **{name: found[name] for name in _ENDPOINTS},
            auth_method="client_secret_post" if by_post else "client_secret_basic",
        )

    def _checked(self, tokens: Mapping[str, Any], keys: KeySet, nonce: str) -> dict[str, Any]:
        if not isinstance(tokens.get("id_token"), str):
            raise ProviderError("The provider sent no ID token.")
        registry = JWSRegistry(algorithms=_ASYMMETRIC, strict_check_header=False)
        # joserfc's own limit has no room for the certificates that some providers put there.
        registry.max_header_length = _LONGEST_HEADER
        try:
            token = jwt.decode(tokens["id_token"], keys, registry=registry)
        except (JoseError, ValueError, TypeError):
            raise SignOnError("The ID token's signature is not the provider's.") from None
        claims = CodeIDToken(
            token.claims,
            token.header,
            {
                "iss": {"essential": True, "value": self.settings.issuer},
                "sub": {"essential": True, "validate": lambda _, sub: is_subject(sub)},
                "exp": {"essential": True},
            },
            {
                "nonce": nonce,
                "client_id": self.settings.client_id,
                "access_token": tokens.get("access_token"),
            },
        )
        try:
            claims.validate(leeway=_CLOCK_SKEW_SECONDS)
        except ExpiredTokenError:
            raise SignOnError("The ID token has expired. A clock may be wrong.") from None
        except ClaimError as error:
            if error.claim in _START_TIMES and error.claim in claims:
                raise SignOnError("The ID token is not valid yet. A clock may be wrong.") from None
            what = _CLAIMS.get(error.claim, error.claim)
            raise SignOnError(f"The ID token's {what} is wrong or missing.") from None
        return dict(claims)


@dataclass(frozen=True)
class _Discovered:
    authorization_endpoint: str
    token_endpoint: str
    jwks_uri: str
    auth_method: str


async def _fetch(client: AsyncOAuth2Client, address: str) -> Any:
    response = await client.request("GET", address, withhold_token=True)
    return response.raise_for_status().json()


def _code(error: object) -> str:
    """An OAuth error's code. Any other words might be anybody's."""
    return str(error) if re.fullmatch(r"[a-z]+(_[a-z]+){1,4}", str(error)) else "no reason given"
