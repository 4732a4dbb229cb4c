import os
import socket


def test_service():
    with socket.create_connection(("127.0.0.1", int(os.environ["SHOP_PORT"]))) as connection:
        assert connection.makefile().read() == "open"
