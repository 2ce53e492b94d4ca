"""`POST /api/v1/reports`: reports from a CI system other than GitHub Actions."""

import gzip
import hashlib
import io
import shutil
import time
from typing import IO

from flask import Blueprint, abort, request

from analyzers.reports import archives
from analyzers.reports.inputs import Input
from analyzers.reports.limits import Budget, Limits
from analyzers.reports.quota import Quota
from analyzers.reports.read import require_readable
from bot.github.downloads import MAX_BYTES
from bot.store import repositories, tasks, uploads
from bot.store.database import transaction
from bot.store.tasks import Duty
from bot.store.uploads import Upload
from bot.web.service import service, token_holder

routes = Blueprint("upload", __name__, url_prefix="/api/v1")

# Reports up to this size are read at once too, so that the sender hears of an unreadable one.
CHECKED_BYTES = 2 << 20
CHECKED_UNPACKED_BYTES = 8 << 20


@routes.post("/reports")
def receive_reports() -> tuple[dict[str, object], int]:
    db = service().db
    repository = repositories.by_id(db, int(token_holder("repository")))
    if repository is None or not repository.installed:
        abort(403, "The App is no longer installed on this token's repository: install it again.")
    request.max_content_length = MAX_BYTES
    if request.mimetype == "multipart/form-data":
        files = [
            (file.filename or "report", _packed(file.stream)) for _, file in request.files.items(multi=True)
        ]
        fields = request.values.to_dict()
    else:
        files, fields = [("report", _packed(request.stream))], request.args.to_dict()
    if not any(content for _, content in files):
        abort(400, "No report came with the request: add one, as in `-F report=@junit.xml`.")
    stated = {name: value for name, value in fields.items() if value}
    upload = Upload.model_validate(stated | {"received_at": time.time()})
    if sum(len(content) for _, content in files) <= CHECKED_BYTES:
        _refuse_if_unreadable(files)
    # The same files for the same run are one upload, however often a CI script retries it.
    digest = hashlib.sha256(upload.model_dump_json(exclude={"received_at", "parents"}).encode())
    for _, content in files:
        digest.update(hashlib.sha256(content).digest())
    key = digest.hexdigest()
    with transaction(db):
        if tasks.add_once(db, Duty.TRIAGE_UPLOAD, repository.id, key, upload.model_dump()):
            uploads.save(db, repository.id, key, files)
    return {"queued": True, "repository": repository.full_name}, 202


def _packed(stream: IO[bytes]) -> bytes:
    """A large report is gzipped as it comes, so that storing it holds up no other writer."""
    head = stream.read(CHECKED_BYTES + 1)
    while len(head) <= CHECKED_BYTES and (more := stream.read(CHECKED_BYTES)):
        head += more
    if len(head) <= CHECKED_BYTES or head.startswith((archives.GZIP_MAGIC, b"PK")):
        return head + stream.read()
    packed = io.BytesIO()
    # A fixed date, so that the same report makes the same upload.
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1, mtime=0) as file:
        file.write(head)
        shutil.copyfileobj(stream, file)
    return packed.getvalue()


def _refuse_if_unreadable(files: list[tuple[str, bytes]]) -> None:
    """Nothing is diagnosed here, and what unpacks to a large size is left to the worker."""
    budget = Budget(Limits(unpacked_bytes=CHECKED_UNPACKED_BYTES), Quota(0))
    inputs = [Input(name, budget, logs=True) for name, _ in files]
    for given, (_, content) in zip(inputs, files, strict=True):
        given.read_file(io.BytesIO(content))
    if not budget.is_spent:
        require_readable(inputs)
