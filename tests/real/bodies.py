"""Reads a request's body for the two scripted forges. The CLIs send some in chunks."""


def read_body(request):
    if request.headers.get("Transfer-Encoding") != "chunked":
        return request.rfile.read(int(request.headers.get("Content-Length", 0)))
    chunks = iter(lambda: request.rfile.read(int(request.rfile.readline(), 16) + 2)[:-2], b"")
    return b"".join(chunks)
