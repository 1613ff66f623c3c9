"""oidc-provider-mock on loopback, which also checks PKCE, and can be made to go wrong."""

import re
import secrets
import threading
from html import unescape

import flask
import httpx2
import oidc_provider_mock
from authlib.integrations.flask_oauth2.requests import FlaskOAuth2Request
from authlib.oauth2.rfc7636 import create_s256_code_challenge
from joserfc import jws, jwt
from joserfc.jwk import RSAKey
from oidc_provider_mock._app import OpenIDCode
from werkzeug.serving import make_server

from tests.app.access.staff import csrf_of

ANALYSTS, SUPERVISORS = "CN=AML Analysts,OU=Groups,DC=bank", "aml supervisors"
ROLES = {ANALYSTS: "analyst", SUPERVISORS: "supervisor", "audit": "auditor", "it": "admin"}

# oidc-provider-mock 0.3.4 is written for an Authlib before 1.10, which renamed these four.
FlaskOAuth2Request.redirect_uri = property(lambda request: request.payload.redirect_uri)
FlaskOAuth2Request.data = property(lambda request: request.payload.data)
OpenIDCode.get_client_claims = lambda self, _: {"iss": self.get_jwt_config(None)["iss"]}
OpenIDCode.resolve_client_private_key = lambda self, _: self.get_jwt_config(None)["key"]


class MockProvider:
    def __init__(self, ssl_context=None):
        self.app = oidc_provider_mock.app(require_client_registration=True, require_nonce=True)
        # Without its debugger, a failure of the mock goes to the log.
        self.app.debug, self.app.wsgi_app = False, self.app.wsgi_app.app
        self.app.before_request(self._before)
        self.app.after_request(self._after)
        self.port, self.ssl_context, self.challenges, self.secrets = 0, ssl_context, set(), set()
        self.answering = threading.Event()
        self.mend()
        self.start()
        self.issuer = f"http{'s' if ssl_context else ''}://localhost:{self.port}"

    def mend(self):
        self.metadata, self.claims, self.signer, self.rotating = {}, {}, None, False
        self.answering.set()

    def start(self):
        self.server = make_server(
            "127.0.0.1", self.port, self.app, True, ssl_context=self.ssl_context
        )
        self.port = self.server.server_port
        threading.Thread(target=self.server.serve_forever, args=[0.05], daemon=True).start()

    def stop(self):
        self.server.shutdown()
        self.server.server_close()

    def register(self, public_url):
        body = {"redirect_uris": [f"{public_url}/sign-on/callback"]}
        return self.app.test_client().post("/oauth2/clients", json=body).json

    def employ(self, groups=(ANALYSTS,), subject=None, name=None, **claims):
        """Their subject, which is also their name unless they are given one."""
        subject = subject or f"u{secrets.token_hex(4)}"
        claims |= {"preferred_username": name or subject, "groups": groups}
        self.app.test_client().put(f"/users/{subject}", json=claims)
        return subject

    def authorize(self, address, subject, **form):
        """Where the provider sends the browser back to."""
        answer = httpx2.post(address, data={"sub": subject, **form}, trust_env=False, verify=False)
        return answer.headers["location"]

    def _before(self):
        self.answering.wait(20)
        request, storage = flask.request, flask.g.oidc_provider_mock_storage
        if request.args.get("code_challenge_method") == "S256":
            self.challenges.add(request.args["code_challenge"])
        if request.path == "/oauth2/token":
            self.token_form = request.form
            self.secrets |= {request.form["code"], request.form["code_verifier"]}
            if create_s256_code_challenge(request.form["code_verifier"]) not in self.challenges:
                return {"error": "invalid_grant"}, 400
            if self.rotating:
                storage.jwk = type(storage.jwk).generate_key(is_private=True)
        return None

    def _after(self, response):
        if response.mimetype == "text/html" and not response.direct_passthrough:
            # Its pages would fetch a style sheet from the internet.
            response.data = re.sub(rb"<link[^>]*>", b"", response.data)
            response.headers["Content-Security-Policy"] = "default-src 'none'"
        elif flask.request.path.endswith("openid-configuration"):
            response.data = flask.json.dumps(response.json | self.metadata)
        elif flask.request.path == "/oauth2/token" and response.status_code == 200:
            tokens = response.json
            if self.claims or self.signer:
                tokens["id_token"] = self._signed_anew(tokens["id_token"])
            self.secrets |= {tokens["id_token"], tokens["access_token"]}
            response.data = flask.json.dumps(tokens)
        return response

    def _signed_anew(self, token):
        key = RSAKey.import_key(flask.g.oidc_provider_mock_storage.jwk.as_dict(is_private=True))
        parts = jws.extract_compact(token.encode())
        claims = flask.json.loads(parts.payload) | self.claims
        claims = {name: value for name, value in claims.items() if value is not None}
        return (self.signer or jwt.encode)(parts.headers(), claims, key)


def to_provider(client, target="/"):
    page = client.get("/sign-in", params={"next": target})
    link = unescape(re.search(r'href="([^"]*/sign-on[^"]*)"', page.text)[1])
    return client.get(link).headers["location"]


def sign_on(bank, subject, client=None):
    """A client that has been through it all. `answer` is the service's last."""
    client = client or bank.client(None)
    client.answer = client.get(bank.provider.authorize(to_provider(client), subject))
    if client.answer.status_code == 303:
        client.headers["X-CSRF-Token"] = csrf_of(client.get("/people", follow_redirects=True))
    return client


def who(client):
    """The name and role that the pages show, or None."""
    found = re.search(r'class="who"[^>]*>(.*?) · (\w+)<', client.get("/account").text)
    return found and (unescape(found[1]), found[2])


def cause(answer, status):
    assert answer.status_code == status, answer.text
    assert "sinktrace_session" not in answer.headers.get("set-cookie", "")
    return unescape(re.search(r'id="cause"[^>]*>(.*?)<', answer.text)[1])
