"""An OpenID Connect provider on loopback. It checks its client, and can be made to lie."""

import base64
import hashlib
import json
import secrets
import threading
import time
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import KeySet, RSAKey

CLIENT_ID, CLIENT_SECRET = "retally", "s3cret"


def new_key():
    return RSAKey.generate_key(2048, {"kid": "1"})


class Provider(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.issuer = f"http://127.0.0.1:{self.server_port}"
        self.published_key = self.signing_key = new_key()
        self.claims = {}
        """Of whoever is signed in here. They override the true ones."""
        self.codes = {}

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.02,)).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    @property
    def settings(self):
        return {
            "RETALLY_OIDC_ISSUER": self.issuer,
            "RETALLY_OIDC_CLIENT_ID": CLIENT_ID,
            "RETALLY_OIDC_CLIENT_SECRET": CLIENT_SECRET,
            "RETALLY_OIDC_NAME": "Campus ID",
            "no_proxy": "127.0.0.1",
        }


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        provider, parts = self.server, urlsplit(self.path)
        if parts.path == "/.well-known/openid-configuration":
            names = ("authorization_endpoint", "token_endpoint", "jwks_uri")
            self._send({"issuer": provider.issuer} | {n: f"{provider.issuer}/{n}" for n in names})
        elif parts.path == "/jwks_uri":
            self._send(KeySet([provider.published_key]).as_dict(private=False))
        elif parts.path == "/authorization_endpoint":
            asked, code = dict(parse_qsl(parts.query)), secrets.token_hex()
            provider.codes[code] = asked, provider.claims
            back = f"{asked['redirect_uri']}?{urlencode({'code': code, 'state': asked['state']})}"
            self._send({}, 302, location=back)
        else:
            self._send({}, 404)

    def do_POST(self):
        form = dict(parse_qsl(self.rfile.read(int(self.headers["content-length"])).decode()))
        asked, claims = self.server.codes.pop(form["code"], ({}, {}))
        proof = hashlib.sha256(form["code_verifier"].encode()).digest()
        client = base64.b64encode(f"{CLIENT_ID}:{CLIENT_SECRET}".encode()).decode()
        if (
            asked.get("code_challenge") != base64.urlsafe_b64encode(proof).rstrip(b"=").decode()
            or asked["redirect_uri"] != form["redirect_uri"]
            or self.headers["authorization"] != f"Basic {client}"
        ):
            self._send({"error": "invalid_grant"}, 400)
            return
        now = int(time.time())
        true = {"iss": self.server.issuer, "aud": CLIENT_ID, "iat": now, "exp": now + 300}
        signed = jwt.encode(
            {"alg": "RS256", "kid": "1"},
            true | {"nonce": asked["nonce"]} | claims,
            self.server.signing_key,
        )
        self._send({"access_token": "unused", "token_type": "Bearer", "id_token": signed})

    def _send(self, body, status=200, **headers):
        self.send_response(status)
        for name, value in {"content-type": "application/json", **headers}.items():
            self.send_header(name, value)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass
