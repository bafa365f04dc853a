#!/usr/bin/env python3
"""A forge that gives whatever replies a test has put in $T/routes.json, and appends each request to $T/requests.

A route is a method and a path within the project, such as "GET /pulls/1". For GraphQL it is "threads", "enqueue" or
"query". The tip of the task's branch in $T/o.git is written HEAD, in paths and in replies, and any other commit OLD.
A reply has `json` or `text`, and may have `status`, `headers`, and `then`: routes that replace others once it is sent.
It listens on $T/forge.socket and on a port, which it prints, and exits when stdin closes.
"""
import json
import os
import re
import socketserver
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path
from urllib.parse import unquote, urlsplit

from bodies import read_body

TOP = Path(os.environ["T"])
ROUTES = TOP / "routes.json"


def head():
    listing = ["for-each-ref", "--format=%(objectname)", "refs/heads/vexillum"]
    return subprocess.check_output(["git", "--git-dir", TOP / "o.git", *listing], text=True).strip()


def route_of(method, url, body):
    path = re.sub(r"^/api(/v\d)?(/repos/o/r|/projects/(o/r|1))?", "", unquote(urlsplit(url).path))
    if path == "/graphql":
        query = body["query"]
        return "threads" if "reviewThreads" in query else "enqueue" if "enqueuePullRequest" in query else "query"
    return method + " " + re.sub(r"[0-9a-f]{40}", lambda sha: "HEAD" if sha[0] == head() else "OLD", path or "/")


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        body = json.loads(read_body(self) or "{}")
        route = route_of(self.command, self.path, body)
        with open(TOP / "requests", "a") as requests:
            versions = self.headers.get_all("X-GitHub-Api-Version")
            print(json.dumps(dict(route=route, body=body, versions=versions)), file=requests)
        routes = json.loads(ROUTES.read_text())
        reply = routes.get(route, dict(status=404, json=dict(message="404 Not Found")))
        ROUTES.write_text(json.dumps(routes | reply.get("then", {})))

        is_text = "text" in reply
        data = (reply["text"] if is_text else json.dumps(reply["json"]).replace('"HEAD"', f'"{head()}"')).encode()
        self.send_response(reply.get("status", 200))
        self.send_header("Content-Type", "text/plain" if is_text else "application/json")
        self.send_header("Content-Length", str(len(data)))
        for name, value in reply.get("headers", {}).items():
            self.send_header(name, value)
        self.end_headers()
        # A client that is redirected hangs up at once.
        if data:
            self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = answer


servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler), socketserver.UnixStreamServer(f"{TOP}/forge.socket", Handler)]
for server in servers:
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(servers[0].server_port, flush=True)
sys.stdin.read()
