"""The tests' server, less their check of each reply, which takes longer than the reply."""

from tests.support import server


class Server(server.Server):
    checks_replies = False
