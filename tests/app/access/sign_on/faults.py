"""What can be wrong with an ID token: the provider's fault, and the words on the page."""

import base64
import json
import time

from joserfc import jwt
from joserfc.jwk import OctKey, RSAKey


def _by_another_key(header, claims, _):
    return jwt.encode(header, claims, RSAKey.generate_key(2048))


def _by_the_public_key_as_a_secret(header, claims, key):
    secret = OctKey.import_key(key.as_dict()["n"])
    return jwt.encode(header | {"alg": "HS256"}, claims, secret)


def _unsigned(header, claims, _):
    parts = (json.dumps(each).encode() for each in (header | {"alg": "none"}, claims))
    return "".join(base64.urlsafe_b64encode(part).decode().rstrip("=") + "." for part in parts)


FAULTS = {
    "nonce": ("claims", {"nonce": "another"}, "nonce is wrong"),
    "no nonce": ("claims", {"nonce": None}, "nonce is wrong or missing"),
    "audience": ("claims", {"aud": "another"}, "audience is wrong"),
    "party": ("claims", {"azp": "another"}, "authorized party is wrong"),
    "issuer": ("claims", {"iss": "http://localhost/another"}, "issuer is wrong"),
    "subject": ("claims", {"sub": ""}, "subject is wrong"),
    "expired": ("claims", {"exp": int(time.time()) - 120}, "has expired"),
    "early": ("claims", {"iat": int(time.time()) + 86_400}, "not valid yet. A clock"),
    "no expiry": ("claims", {"exp": None}, "exp is wrong or missing"),
    "signature": ("signer", _by_another_key, "signature is not the provider's"),
    "symmetric": ("signer", _by_the_public_key_as_a_secret, "signature is not the provider's"),
    "unsigned": ("signer", _unsigned, "signature is not the provider's"),
}
