"""An OAuth server with single-use refresh tokens, as OpenAI's or with an MCP server of its own."""

import base64
import hashlib
import json
import secrets
import sys
import threading
import time
from urllib.parse import parse_qsl, urlencode, urlsplit

import jwt
from cryptography.hazmat.primitives.asymmetric import rsa

from .model_server import Handler, Http, ModelServer

PLAN_SCOPE = "chatgpt.tokens.use.direct"
_KEY = rsa.generate_private_key(65537, 2048)


class AuthServer(ModelServer):
    """A refresh token that is used twice ends the sign-in, as real servers have it."""

    def __init__(self, root=None):
        """`root` is the address by which a proxy leads to this server, if one does."""
        super().__init__(_AuthHandler)
        self.root = root or self.url.removesuffix("/v1")
        self.valid, self.refresh_token, self.refreshes = set(), None, 0
        self.asked, self.revoked = [], []
        self.expires_in, self.claims, self.granted, self.failure = 3600, {}, None, None
        self.during_refresh = lambda: time.sleep(0.2)
        self.lock = threading.Lock()
        key = jwt.algorithms.RSAAlgorithm.to_jwk(_KEY.public_key(), as_dict=True)
        self.pages |= {
            "/.well-known/jwks.json": {"keys": [key | {"kid": "1", "alg": "RS256"}]},
            "/.well-known/oauth-authorization-server": {
                "issuer": self.root,
                "response_types_supported": ["code"],
                "code_challenge_methods_supported": ["S256"],
                **{f"{name}_endpoint": f"{self.root}/{name}" for name in ("token", "registration")},
                "authorization_endpoint": f"{self.root}/authorize",
                "revocation_endpoint": f"{self.root}/revoke",
            },
        }

    def approve(self, url, **changes):
        """Return the address to which a browser is sent once its user has agreed."""
        self.asked.append(query := dict(parse_qsl(urlsplit(url).query)))
        answer = {"code": "the-code", "state": query["state"]}
        if query["client_id"] == "dynamic_agent_client":
            answer["client_id"] = "oaiapp_1"
        answer = {key: value for key, value in (answer | changes).items() if value}
        return f"{query['redirect_uri']}?{urlencode(answer)}"

    def accepts(self, headers):
        return (headers.get("authorization") or "").removeprefix("Bearer ") in self.valid

    def tokens_for(self, form):
        if self.failure:
            return self.failure
        asked = self.asked[-1]
        if form["grant_type"] == "refresh_token":
            with self.lock:
                is_current = form["refresh_token"] == self.refresh_token
                self.refresh_token, self.refreshes = None, self.refreshes + 1
            if not is_current:
                self.valid.clear()
                return Http(400, {"error": "invalid_grant"})
            self.during_refresh()
        else:
            digest = hashlib.sha256(form["code_verifier"].encode()).digest()
            assert base64.urlsafe_b64encode(digest).decode().strip("=") == asked["code_challenge"]
            assert form["redirect_uri"] == asked["redirect_uri"]
        self.valid.add(access := f"access-{secrets.token_hex(12)}")
        self.refresh_token = f"refresh-{secrets.token_hex(12)}"
        claims = {"iss": "https://auth.openai.com", "aud": form.get("client_id"), "sub": "1"}
        claims |= {"exp": time.time() + 60, "nonce": asked.get("nonce"), "email": "a@example.com"}
        answer = {"access_token": access, "refresh_token": self.refresh_token}
        answer |= {"token_type": "Bearer", "expires_in": self.expires_in}
        answer |= {"id_token": jwt.encode(claims | self.claims, _KEY, "RS256", {"kid": "1"})}
        return Http(200, answer | {"scope": self.granted or asked.get("scope", "")})


class _AuthHandler(Handler):
    def do_GET(self):
        if not self.path.startswith("/authorize"):
            return super().do_GET()
        self._head(302, {"location": self.server.approve(self.path), "content-length": "0"})

    def do_POST(self):
        server, body = self.server, self.rfile.read(int(self.headers["content-length"])).decode()
        match self.path.rpartition("/")[2]:
            case "token":
                reply = server.tokens_for(dict(parse_qsl(body)))
            case "revoke":
                server.revoked.append(dict(parse_qsl(body))["token"])
                reply = Http(200, {})
            case "registration":
                reply = Http(201, json.loads(body) | {"client_id": "registered"})
            case _ if not server.accepts(self.headers):
                reply = Http(401, {}, {"www-authenticate": "Bearer"})
            case _:
                reply = mcp_answer(json.loads(body))
        self._send_whole(reply)


def mcp_answer(message):
    about = {"capabilities": {"tools": {}}, "serverInfo": {"name": "guarded", "version": "1"}}
    results = {
        "initialize": {"protocolVersion": "2025-11-25", **about},
        "tools/list": {"tools": [{"name": "whoami", "inputSchema": {"type": "object"}}]},
        "tools/call": {"content": [{"type": "text", "text": "You are known."}]},
    }
    if "id" not in message:
        return Http(202, {})
    result = results.get(message["method"])
    answer = {"result": result} if result else {"error": {"code": -32601, "message": "Unknown."}}
    return Http(
        200, {"jsonrpc": "2.0", "id": message["id"], **answer}, {"content-type": "application/json"}
    )


def write_browser(file):
    """Write a program for `BROWSER` that follows redirects, as a user who agrees would."""
    follow = "urllib.request.build_opener(urllib.request.ProxyHandler({})).open(sys.argv[1])"
    file.write_text(f"#!{sys.executable} -S\nimport sys, urllib.request\n{follow}\n")
    file.chmod(0o755)
    return str(file)
