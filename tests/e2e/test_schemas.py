"""What `cargo test` exchanged with the mock API, against GitHub's published descriptions."""

import json
import re
from urllib.parse import parse_qs

import graphql
import jsonschema
from conftest import PROJECT, TOOLS

OCTOKIT = TOOLS / "node_modules/@octokit"
LINES = sorted(set((TOOLS / "api.jsonl").read_text().splitlines()))
EXCHANGES = [json.loads(line) for line in LINES]


def merged(parts):
    """One object schema for an `allOf`: each part alone would reject the fields of the others."""
    parts = [merged(part["allOf"]) if "allOf" in part else part for part in parts]
    properties = {name: value for part in parts[::-1] for name, value in part.get("properties", {}).items()}
    return {"properties": properties} if properties else parts[0]


def strict(schema, whole):
    """Rejects fields that GitHub lacks. A reply of the mock may leave out those that we do not read."""
    if isinstance(schema, list):
        return [strict(item, whole) for item in schema]
    if "allOf" in schema:
        schema = {**schema, **merged(schema["allOf"])}
    result = {key: value for key, value in schema.items() if key in ("type", "enum") or whole and key == "required"}
    for key in ("oneOf", "anyOf"):
        if key in schema:
            result["anyOf"] = strict(schema[key], whole)
    if "items" in schema:
        result["items"] = strict(schema["items"], whole)
    if "properties" in schema:
        result["properties"] = {name: strict(value, whole) for name, value in schema["properties"].items()}
        result["additionalProperties"] = False
    return {"anyOf": [result, {"type": "null"}]} if schema.get("nullable") else result


def pattern_of(path):
    """A branch's or a ref's name, at the end of a path, may have slashes."""
    path = re.sub(r"\{branch\}$|(?<=git/ref/)\{ref\}$", ".+", path)
    path = re.sub(r"\{\w+(_number|_id)\}", r"\\d+", path)
    return re.compile(re.sub(r"\{[^}]+\}", "[^/]+", path))


def test_rest_requests_and_replies():
    paths = json.loads((OCTOKIT / "openapi/generated/api.github.com.deref.json").read_text())["paths"]
    routes = [(pattern_of(path), path) for path in paths]
    checked = set()
    for exchange in (exchange for exchange in EXCHANGES if exchange["path"].startswith("/api/v3/")):
        path = next(path for pattern, path in routes if pattern.fullmatch(exchange["path"].removeprefix("/api/v3")))
        operation = paths[path][exchange["method"].lower()]
        assert set(parse_qs(exchange["query"])) <= {parameter["name"] for parameter in operation.get("parameters", [])}
        if exchange["request"] is not None:
            body = operation["requestBody"]["content"]["application/json"]["schema"]
            jsonschema.Draft7Validator(strict(body, True)).validate(exchange["request"])
        if exchange["status"] in (200, 201, 422):
            reply = exchange["reply"]
            # The description forbids these two to be null, though GitHub sends that for a deleted fork.
            for name in ("repo", "label"):
                if isinstance(reply, dict) and reply.get("head", {}).get(name, True) is None:
                    del reply["head"][name]
            body = operation["responses"][str(exchange["status"])]["content"]["application/json"]["schema"]
            jsonschema.Draft7Validator(strict(body, False)).validate(reply)
            checked.add(operation["operationId"])
    assert len(checked) >= 32, checked


def test_graphql_requests_and_replies():
    schema = graphql.build_schema((OCTOKIT / "graphql-schema/schema.graphql").read_text(), assume_valid=True)
    queries = set()
    for exchange in (exchange for exchange in EXCHANGES if exchange["path"] == "/api/graphql"):
        request, data = exchange["request"], (exchange["reply"] or {}).get("data")
        document = graphql.parse(request["query"])
        assert graphql.validate(schema, document) == []
        if data:
            # Run on the mock's reply: this checks the variables, and that the reply has the asked shape.
            result = graphql.execute_sync(schema, document, data, variable_values=request["variables"])
            assert (result.errors, result.data) == (None, data)
            queries.add(request["query"])
    assert len(queries) >= 8
    wake = (PROJECT / "action/wake.sh").read_text().split("query='")[1].split("'")[0]
    assert graphql.validate(schema, graphql.parse(wake)) == []


def inlined(schema, named):
    """With each `$ref` replaced by the schema of that name."""
    if isinstance(schema, list):
        return [inlined(item, named) for item in schema]
    if not isinstance(schema, dict):
        return schema
    if "$ref" in schema:
        return inlined(named[schema["$ref"].rsplit("/", 1)[1]], named)
    return {key: inlined(value, named) for key, value in schema.items()}


def test_event_payloads():
    path = TOOLS / "webhooks/node_modules/@octokit/openapi-webhooks/generated/api.github.com.json"
    description = json.loads(path.read_text())
    events = [exchange for exchange in EXCHANGES if exchange["path"] == "event"]
    errors = set()
    for event in events:
        parts = [event["name"], event["payload"].get("action")]
        name = "-".join(part for part in parts if part).replace("_", "-")
        if name not in description["webhooks"]:
            errors.add(f"there is no event {name}")
            continue
        body = description["webhooks"][name]["post"]["requestBody"]["content"]["application/json"]["schema"]
        validator = jsonschema.Draft7Validator(strict(inlined(body, description["components"]["schemas"]), False))
        errors |= {f"{name} {error.json_path}: {error.message}" for error in validator.iter_errors(event["payload"])}
    assert not errors, "\n".join(sorted(errors))
    assert {event["name"] for event in events} >= {"issue_comment", "issues", "workflow_dispatch", "workflow_run"}
