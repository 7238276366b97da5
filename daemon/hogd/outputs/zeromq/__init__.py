"""ZeroMQ: the publisher, its replay socket, and the subscriber. docs/messages.md has the protocol."""
