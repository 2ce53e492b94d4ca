"""Holding the stand-in's traffic to GitHub's own OpenAPI description, which `make test` fetches.

A request must be complete and valid. A reply or an event may leave fields out, but may not invent any.
"""

import json
import re
import threading
from functools import cache
from pathlib import Path

DESCRIPTION = Path(__file__).parents[2] / "build/openapi-24.0.0/api.github.com.json"
# GitHub can answer these anywhere, and its description lists them only here and there.
COMMON_STATUSES = (301, 307, 401, 403, 404, 422)
EVENTS = ("installation", "issue-comment-", "pull-request-", "repository-", "workflow-run-")
PROSE = ("description", "example", "examples", "title", "default", "discriminator")

# The tests turn the check on and read its findings. The demo and the benchmarks do neither.
enabled = False
mismatches = []
_lock = threading.Lock()


def template(path):
    return re.sub(r"<[^>]+>|\{[^}]+\}", "{}", path.removeprefix("/api/v3"))


class Description:
    """Only the parts in use are kept, since the whole would slow every garbage collection."""

    def __init__(self, templates=()):
        self._whole, self._resolved = json.loads(DESCRIPTION.read_bytes()), {}
        self.operations = {
            (method.upper(), template(path)): self._resolve(operation)
            for path, methods in self._whole["paths"].items()
            if template(path) in templates
            for method, operation in methods.items()
        }
        self.events = {
            name: body(self._resolve(hook["post"]["requestBody"]))
            for name, hook in self._whole["x-webhooks"].items()
            if name.startswith(EVENTS) and "review" not in name
        }
        del self._whole, self._resolved

    def _resolve(self, node, named=False):
        if isinstance(node, list):
            return [self._resolve(one) for one in node]
        if not isinstance(node, dict):
            return node
        if (reference := node.get("$ref")) is None:
            return {
                key: self._resolve(value, key == "properties" and not named)
                for key, value in node.items()
                if named or key not in PROSE
            }
        if reference not in self._resolved:
            _, _, kind, name = reference.split("/")
            self._resolved[reference] = self._resolve(self._whole["components"][kind][name])
        return self._resolved[reference]


def body(message):
    return message.get("content", {}).get("application/json", {}).get("schema")


def merged(schema):
    """With its `allOf` folded in, so that one object lists every field."""
    parts = [merged(part) for part in schema.get("allOf", ())]
    whole = {}
    for part in [*parts, {key: value for key, value in schema.items() if key != "allOf"}]:
        fields = {
            name: {"allOf": [whole["properties"][name], one]} if name in whole.get("properties", ()) else one
            for name, one in part.get("properties", {}).items()
        }
        joined = {"properties": whole.get("properties", {}) | fields} if fields else {}
        joined |= {"required": [*whole["required"], *part.get("required", ())]} if "required" in whole else {}
        whole = whole | part | joined
    return whole


def json_schema(schema, complete, closed=True):
    """OpenAPI 3.0's dialect as JSON Schema, in which a field that is not described is an error."""
    plain = merged(schema)
    choices = plain.pop("oneOf", None) or plain.get("anyOf")
    if choices:
        plain["anyOf"] = [json_schema(one, complete, "properties" not in plain) for one in choices]
    if "items" in plain:
        plain["items"] = json_schema(plain["items"], complete)
    if plain.get("properties"):
        plain["properties"] = {name: json_schema(one, complete) for name, one in plain["properties"].items()}
        if closed and not isinstance(plain.get("additionalProperties"), dict):
            plain["additionalProperties"] = False
    if not complete:
        plain.pop("required", None)
    if plain.get("nullable"):
        return {"anyOf": [{"type": "null"}, plain]}
    return plain


_validators = {}


def _errors(schema, value, complete):
    # Imported here, since the demo runs without the tests' packages.
    from jsonschema import Draft4Validator
    from jsonschema.exceptions import best_match

    if (key := (id(schema), complete)) not in _validators:
        _validators[key] = Draft4Validator(json_schema(schema, complete))
    for error in _validators[key].iter_errors(value):
        cause = best_match([error])
        yield f"{cause.json_path}: {cause.message[:200]}"


@cache
def _load(templates):
    return Description(templates)


def description(application):
    with _lock:
        return _load(frozenset(template(rule.rule) for rule in application.url_map.iter_rules()))


def check_exchange(application, request, response):
    """`response` is None where a test has replaced it with a fault."""
    # The form that creates an App is a page, and no part of the API.
    if enabled and not request.path.endswith("/settings/apps/new"):
        found = _exchange_errors(description(application), request, response)
        mismatches.extend(f"{request.method} {request.path}: {one}" for one in found)


def _exchange_errors(described, request, response):
    operation = request.url_rule and described.operations.get(
        (request.method, template(request.url_rule.rule))
    )
    if not operation:
        yield "GitHub or the stand-in has no such route"
        return
    if (
        "ghs_" in request.headers.get("Authorization", "")
        and not operation["x-github"]["enabledForGitHubApps"]
    ):
        yield "an installation may not call it"
    parameters = {one["name"]: one for one in operation.get("parameters", ()) if one["in"] == "query"}
    for name in parameters.keys() | request.args.keys():
        if name not in parameters:
            yield f"no such parameter: {name}"
        elif (value := request.args.get(name)) is not None:
            schema = parameters[name]["schema"]
            typed = int(value) if schema.get("type") == "integer" and value.isdigit() else value
            yield from (f"parameter {name} {one}" for one in _errors(schema, typed, True))
        elif parameters[name].get("required"):
            yield f"no parameter {name}"
    sent, asked = request.get_json(silent=True), operation.get("requestBody", {})
    if sent is not None or asked.get("required"):
        found = _errors(body(asked), sent, True) if asked else ["takes no body"]
        yield from (f"request {one}" for one in found)
    if response is None or response.status_code in COMMON_STATUSES:
        return
    if (reply := operation["responses"].get(str(response.status_code))) is None:
        yield f"GitHub never answers {response.status_code}"
    elif body(reply):
        yield from (f"reply {one}" for one in _errors(body(reply), response.get_json(), False))


def check_event(application, event):
    if enabled:
        name = f"{event.name}-{event.payload['action']}".replace("_", "-")
        schema = description(application).events.get(name)
        found = _errors(schema, event.payload, False) if schema else ["GitHub has no such event"]
        mismatches.extend(f"{name}: {one}" for one in found)
    return event
