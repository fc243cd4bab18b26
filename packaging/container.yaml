# A container is reached from outside its own loopback, so the node speaks TLS.
listen: ":7380"
