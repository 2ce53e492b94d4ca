"""The other host, to which GitHub redirects downloads."""

from flask import Flask, Response, abort, request

PIECES = 200


def storage_routes(state):
    storage = Flask(__name__)

    @storage.get("/storage/<owner>/<name>/<any(artifacts, logs):kind>/<int:number>")
    def blob(owner, name, kind, number):
        if "Authorization" in request.headers:
            abort(403)
        state.hold(f"GET {request.path}")
        repository = state.repositories[f"{owner}/{name}"]
        content = repository.artifacts[number]["content"] if kind == "artifacts" else repository.logs[number]
        pieces = trickle(content, repository.download_seconds) if repository.download_seconds else content
        return Response(pieces, headers={"Content-Length": len(content)})

    def trickle(content, seconds):
        for index in range(PIECES):
            state.closed.wait(seconds / PIECES)
            yield content[len(content) * index // PIECES : len(content) * (index + 1) // PIECES]

    return storage
