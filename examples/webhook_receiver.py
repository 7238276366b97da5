"""Prints each message that a webhook posts, once, if its signature is right.

pip install standardwebhooks
webhook_receiver.py 8090 hook.key
"""

import json
import sys
from collections import deque
from http.server import BaseHTTPRequestHandler, HTTPServer
from pathlib import Path

from standardwebhooks import Webhook, WebhookVerificationError

port, secret = int(sys.argv[1]), Path(sys.argv[2]).read_text().strip()
verifier = Webhook(secret if secret.startswith("whsec_") else secret.encode())
seen = deque(maxlen=10_000)  # To drop repeats across a restart too, keep the ids with what you store.


class Receiver(BaseHTTPRequestHandler):
    timeout = 10

    def do_POST(self) -> None:
        body = self.rfile.read(min(int(self.headers.get("Content-Length", 0)), 2**20))
        try:
            message = verifier.verify(body, dict(self.headers))
        except WebhookVerificationError:
            self.send_error(401)
            return
        if self.headers["webhook-id"] not in seen:
            seen.append(self.headers["webhook-id"])
            print(json.dumps(message), flush=True)
        self.send_response(204)  # Only now, as hogd forgets what has been acknowledged.
        self.end_headers()


HTTPServer(("127.0.0.1", port), Receiver).serve_forever()
