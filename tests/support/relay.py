import contextlib
import select
import socket
import threading

from hogd.config.addresses import tcp_address


class Relay:
    """Passes one TCP connection at a time on to an endpoint, and can cut it as a network would."""

    def __init__(self, target):
        self._target = tcp_address(target)
        self._listener = socket.create_server(("127.0.0.1", 0))
        self.endpoint = f"tcp://127.0.0.1:{self._listener.getsockname()[1]}"
        self._client = None
        threading.Thread(target=self._serve, daemon=True).start()

    def cut(self):
        self._client.shutdown(socket.SHUT_RDWR)

    def __enter__(self):
        return self

    def __exit__(self, *exception):
        self._listener.shutdown(socket.SHUT_RDWR)
        self._listener.close()

    def _serve(self):
        while True:
            try:
                self._client, _ = self._listener.accept()
            except OSError:
                return
            with contextlib.suppress(OSError), self._client, socket.create_connection(self._target) as server:
                other_end = {self._client: server, server: self._client}
                while data := (ready := select.select(other_end, [], [])[0][0]).recv(65536):
                    other_end[ready].sendall(data)
