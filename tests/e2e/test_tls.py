"""HTTPS, with a private CA named in the environment."""

import http.server
import ssl
import threading


def test_the_token_is_sent_only_to_a_server_that_the_ca_vouches_for(place):
    place.sh(
        """key='-newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -days 1'
        openssl req -x509 $key -subj /CN=ca -keyout ca.key -out ca.pem
        openssl req -x509 $key -subj /CN=server -keyout server.key -out server.pem -CA ca.pem -CAkey ca.key \\
          -addext subjectAltName=IP:127.0.0.1 -addext basicConstraints=CA:FALSE"""
    )
    seen = []

    class Handler(http.server.BaseHTTPRequestHandler):
        def do_GET(self):
            seen.append(self.headers["Authorization"])
            self.send_error(404)

    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(place.work / "server.pem", place.work / "server.key")
    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Handler) as server:
        server.socket = context.wrap_socket(server.socket, server_side=True)
        threading.Thread(target=server.serve_forever, daemon=True).start()
        remote = f"https://127.0.0.1:{server.server_port}/r.git"
        publish = f"PATCHGATE_TOKEN=any patchgate publish /dev/null --remote {remote} --branch b --base {'1' * 40}"
        assert "SSL_CERT_FILE" in place.run(publish).stderr and seen == []
        for variable in ("SSL_CERT_FILE", "GIT_SSL_CAINFO"):
            assert "answered 404" in place.run(f"{variable}=ca.pem {publish}").stderr
            assert seen.pop().startswith("Basic ")
        server.shutdown()
