#!/usr/bin/env python3
"""A mock of the parts of GitHub's and GitLab's REST APIs that git vx calls, written from their documentation.

The repositories are $T/o.git and its fork $T/fork.git. GitHub's API is on $T/forge.socket, under /api/v3, and the
tests reach the same routes under /api/v1. GitLab's is under /api/v4. It prints its port, and exits when stdin closes.
"""
import json
import os
import re
import socketserver
import subprocess
import sys
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit

from bodies import read_body

TOP = os.environ["T"]
PROJECT_IDS = {"o": 1, "fork": 2}
PULLS, STATUSES = [], {}
# The first request for a pull request's checks meets a rate limit.
limited = [True]


class Refused(Exception):
    pass


def git(owner, *arguments):
    return subprocess.check_output(["git", "--git-dir", f"{TOP}/{owner}.git", *arguments], text=True).strip()


def head(pull):
    return git(pull["owner"], "rev-parse", "refs/heads/" + pull["branch"])


def create(owner, branch, base, title, body, draft):
    if any(p["state"] == "open" and (p["owner"], p["branch"]) == (owner, branch) for p in PULLS):
        raise Refused(422)
    PULLS.append(dict(number=len(PULLS) + 1, owner=owner, branch=branch, base=base, title=title, body=body,
                      draft=draft, state="open", merged=None, comments=[], reviews=[]))
    return PULLS[-1]


def merge(pull, expected, squash, message):
    if pull["state"] != "open" or pull["draft"]:
        raise Refused(405)
    if expected not in (None, head(pull)):
        raise Refused(409)
    tree = git("o", "merge-tree", "--write-tree", pull["base"], head(pull))
    parents = ["-p", pull["base"]] + ([] if squash else ["-p", head(pull)])
    pull.update(state="closed", merged=git("o", "commit-tree", "-m", message or "Merged", *parents, tree))
    git("o", "update-ref", "refs/heads/" + pull["base"], pull["merged"])


def page(items, query):
    size, number = int(query.get("per_page", 30)), int(query.get("page", 1))
    return items[(number - 1) * size:number * size]


def as_github(pull):
    return dict(number=pull["number"], html_url=f"https://forge.localhost/o/r/pull/{pull['number']}",
                title=pull["title"], body=pull["body"], state=pull["state"], draft=pull["draft"],
                merged_at="2030-01-02T03:04:05Z" if pull["merged"] else None,
                merge_commit_sha=pull["merged"] or "f" * 40,
                base=dict(ref=pull["base"]), mergeable_state="clean",
                head=dict(sha=head(pull), repo=dict(full_name=pull["owner"] + "/r")))


def review_threads(pull, cursor):
    """The first page has only a resolved thread, and the second has the open ones."""
    def thread(resolved, author, path, line, text):
        comment = dict(fullDatabaseId=str(len(text)), state="SUBMITTED", body=text, author=dict(login=author))
        return dict(isResolved=resolved, path=path, line=line, comments=dict(nodes=[comment]))

    if cursor is None:
        return dict(pageInfo=dict(hasNextPage=True, endCursor="2"), nodes=[thread(True, "o", "old", None, "Settled")])
    threads = [thread(False, review["author"], comment["path"], comment["new_position"], comment["body"])
               for review in pull["reviews"] for comment in review["comments"]]
    return dict(pageInfo=dict(hasNextPage=False, endCursor=None), nodes=threads)


def github(method, path, query, body):
    number = re.search(r"/(?:pulls|issues)/(\d+)", path)
    pull = number and PULLS[int(number[1]) - 1]
    sha = re.search(r"[0-9a-f]{40}", path)
    match method, re.sub(r"[0-9a-f]{40}|\d+", "N", path.removeprefix("/repos/o/r")):
        case "GET", "":
            return dict(full_name="o/r")
        case "POST", "/pulls":
            return as_github(create(*body["head"].split(":"), body["base"], body["title"], body["body"], body["draft"]))
        case "GET", "/pulls":
            return page([as_github(p) for p in PULLS if query["state"] in ("all", p["state"])
                         and query.get("head") in (None, f"{p['owner']}:{p['branch']}")], query)
        case "GET" | "PATCH", "/pulls/N":
            pull.update(body if method == "PATCH" else {})
            return as_github(pull)
        case ("PUT", "/pulls/N/merge") | ("POST", "/pulls/N/merge"):
            message = "\n\n".join(body[key] for key in ("commit_title", "commit_message") if key in body)
            merge(pull, body.get("sha"), body.get("merge_method", body.get("Do")) == "squash", message)
            return dict(merged=True)
        case "POST", "/pulls/N/reviews":
            return pull["reviews"].append(dict(body, author=query["sudo"]))
        case "GET", "/pulls/N/reviews":
            states = {"REQUEST_CHANGES": "CHANGES_REQUESTED", "APPROVED": "APPROVED"}
            return page([dict(id=id, user=dict(login=review["author"]), state=states[review["event"]], body=review["body"])
                         for id, review in enumerate(pull["reviews"])], query)
        case "POST", "/issues/N/comments":
            return pull["comments"].append(body["body"])
        case "GET", "/issues/N/comments":
            return page([dict(id=id, user=dict(login="o"), body=text) for id, text in enumerate(pull["comments"])], query)
        case "GET", "/collaborators/o/permission" | "/collaborators/critic/permission":
            return dict(permission="write")
        case "POST", "/graphql" if "reviewThreads" not in body["query"]:
            fields = dict(id="PR_1", reviewDecision=None, isInMergeQueue=False, isMergeQueueEnabled=False)
            return dict(data=dict(repository=dict(pullRequest=fields)))
        case "POST", "/graphql":
            threads = review_threads(PULLS[body["variables"]["number"] - 1], body["variables"].get("after"))
            return dict(data=dict(repository=dict(pullRequest=dict(reviewThreads=threads))))
        case "POST", "/statuses/N":
            STATUSES[sha[0]] = body["state"]
            return {}
        case "GET", "/commits/N/status":
            return dict(state="pending", statuses=[])
        case "GET", "/commits/N/check-runs":
            if limited and limited.pop():
                raise Refused(429)
            # The one that matters is on the second page.
            state = STATUSES.get(sha[0])
            runs = [dict(name="lint", status="completed", conclusion="skipped")] * 100
            runs.append(dict(name="unit-tests", status="in_progress" if state == "pending" else "completed", conclusion=state))
            return dict(check_runs=page(runs if state else [], query))
    raise Refused(404)


def as_gitlab(pull):
    status = {"failure": "failed", "pending": "running", "success": "success"}.get(STATUSES.get(head(pull)))
    return dict(iid=pull["number"], web_url=f"http://127.0.0.1/o/r/-/merge_requests/{pull['number']}",
                title=pull["title"], description=pull["body"], draft=pull["draft"], sha=head(pull),
                state="merged" if pull["merged"] else {"open": "opened"}.get(pull["state"], "closed"),
                merge_commit_sha=pull["merged"], squash_commit_sha=None, source_project_id=PROJECT_IDS[pull["owner"]],
                target_branch=pull["base"], detailed_merge_status="mergeable",
                head_pipeline=status and dict(id=7, project_id=1, sha=head(pull), ref=pull["branch"], status=status))


def latest_reviewers(pull, event):
    latest = {review["author"]: review["event"] for review in pull["reviews"]}
    return [dict(id=len(author), username=author) for author in latest if latest[author] == event]


def discussions(pull):
    def note(author, text, **more):
        return dict(id=len(text), author=dict(id=len(author), username=author), body=text, system=False) | more

    notes = [note("o", "Settled", resolved=True), note("o", "added 1 commit", system=True)]
    notes += [note("o", text) for text in pull["comments"]]
    for review in pull["reviews"]:
        notes.append(note(review["author"], review["body"]))
        for comment in review["comments"]:
            position = dict(new_path=comment["path"], new_line=comment["new_position"])
            notes.append(note(review["author"], comment["body"], resolved=False, position=position))
    return [dict(notes=[note]) for note in notes]


def gitlab(method, path, query, body):
    project = re.match(r"/projects/(\w+)(%2Fr)?", path)
    rest = path[project.end():] if project else path
    number = re.match(r"/merge_requests/(\d+)", rest)
    pull = number and PULLS[int(number[1]) - 1]
    assert not re.search(r"^/", body.get("description", ""), re.M), "a quick action"
    match method, re.sub(r"\d+", "N", rest):
        case "GET", "/user":
            return dict(username="o")
        case "GET", "":
            return dict(id=PROJECT_IDS[project[1]])
        case "POST", "/merge_requests":
            assert body["target_project_id"] == 1
            made = create(project[1], body["source_branch"], body["target_branch"], body["title"], body["description"], body["title"].startswith("Draft:"))
            # Its diff is prepared in the background.
            return dict(as_gitlab(made), sha=None)
        case "GET", "/merge_requests":
            return page([as_gitlab(p) for p in PULLS if p["state"] == "open" and p["branch"] == unquote(query["source_branch"])], query)
        case "PUT", "/merge_requests/N":
            pull.update(title=body["title"], body=body["description"], draft=body["title"].startswith("Draft:"))
            return as_gitlab(pull)
        case "GET", "/merge_requests/N":
            return as_gitlab(pull)
        case "PUT", "/merge_requests/N/merge":
            message = body.get("squash_commit_message" if body["squash"] else "merge_commit_message")
            merge(pull, body["sha"], body["squash"], message)
            return as_gitlab(pull)
        case "GET", "/merge_requests/N/approvals":
            return dict(approved_by=[dict(user=user) for user in latest_reviewers(pull, "APPROVED")])
        case "GET", "/merge_requests/N/reviewers":
            return [dict(user=user, state="requested_changes") for user in latest_reviewers(pull, "REQUEST_CHANGES")]
        case "GET", "/merge_requests/N/discussions":
            return page(discussions(pull), query)
        case "GET", "/members/all/N":
            return dict(access_level=30)
        case "GET", "/merge_requests/N/pipelines":
            return []
        case "GET", "/pipelines/N/jobs":
            return page([dict(id=8, name="unit-tests", status="failed", allow_failure=False, failure_reason="script_failure")], query)
    raise Refused(404)


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *_):
        pass

    def answer(self):
        url, body = urlsplit(self.path), json.loads(read_body(self) or "{}")
        path = url.path.removeprefix("/gitlab")  # the folder that a GitLab may be mounted under
        api = gitlab if path.startswith("/api/v4") else github
        try:
            if "dummy" not in self.headers.get("Authorization", "") + self.headers.get("Private-Token", ""):
                raise Refused(401)
            status, reply = 200, api(self.command, re.sub(r"^/api(/v\d)?", "", path), dict(parse_qsl(url.query)), body)
        except (Refused, IndexError) as refusal:
            status, reply = refusal.args[0] if isinstance(refusal, Refused) else 404, dict(message="refused")
        data = json.dumps(reply).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/json")
        self.send_header("Content-Length", str(len(data)))
        if status == 429:
            self.send_header("Retry-After", "1")
        self.end_headers()
        self.wfile.write(data)

    do_GET = do_POST = do_PUT = do_PATCH = answer


servers = [ThreadingHTTPServer(("127.0.0.1", 0), Handler), socketserver.UnixStreamServer(f"{TOP}/forge.socket", Handler)]
for server in servers:
    threading.Thread(target=server.serve_forever, daemon=True).start()
print(servers[0].server_port, flush=True)
sys.stdin.read()
