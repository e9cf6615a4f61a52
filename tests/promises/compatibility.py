"""What a later OpenAPI document would break for a program written against an earlier one."""

LOWER_BOUNDS = ("minimum", "exclusiveMinimum", "minLength", "minItems", "minProperties")
UPPER_BOUNDS = ("maximum", "exclusiveMaximum", "maxLength", "maxItems", "maxProperties")


def breaking_changes(old, new):
    sent, returned = Comparison(old, new, sent=True), Comparison(old, new, sent=False)
    for path, operations in old["paths"].items():
        for method, before in operations.items():
            where = f"{method.upper()} {path}"
            if (after := new["paths"].get(path, {}).get(method)) is None:
                yield f"{where}: removed"
                continue
            yield from sent.schemas(_parameters(before), _parameters(after), where)
            yield from sent.bodies(before.get("requestBody"), after.get("requestBody"), where)
            for status, response in before["responses"].items():
                if status not in after["responses"]:
                    yield f"{where} {status}: removed"
                else:
                    yield from returned.bodies(
                        response, after["responses"][status], f"{where} {status}"
                    )


def _parameters(operation):
    parameters = operation.get("parameters", [])
    return {
        "properties": {parameter["name"]: parameter["schema"] for parameter in parameters},
        "required": [parameter["name"] for parameter in parameters if parameter.get("required")],
    }


class Comparison:
    """What is sent may only widen. What is returned may gain fields, and otherwise only narrow."""

    def __init__(self, old, new, *, sent):
        self.old, self.new, self.sent = old, new, sent

    def bodies(self, before, after, where):
        for media, content in (before or {}).get("content", {}).items():
            if media not in (after or {}).get("content", {}):
                yield f"{where} {media}: removed"
            else:
                yield from self.schemas(content["schema"], after["content"][media]["schema"], where)

    def schemas(self, before, after, where):
        """Each member of the union that must be the narrower is held to its nearest match."""
        if self.sent and before.get("default") != after.get("default"):
            yield f"{where}: the default changed"
        olds, news = _alternatives(before, self.old), _alternatives(after, self.new)
        for narrow in olds if self.sent else news:
            wider = [wide for wide in (news if self.sent else olds) if _covers(wide, narrow)]
            changes = (list(self._plain(narrow, wide, where)) for wide in wider)
            yield from min(changes, key=len, default=[f"{where}: the type changed"])

    def _plain(self, narrow, wide, where):
        before, after = (narrow, wide) if self.sent else (wide, narrow)
        if self.sent:
            yield from _tightened(before, after, where)
        for name in set(wide.get("required", ())) - set(narrow.get("required", ())):
            yield f"{where}.{name}: {'newly' if self.sent else 'no longer'} required"
        for name, schema in before.get("properties", {}).items():
            if name not in after.get("properties", {}):
                yield f"{where}.{name}: removed"
            else:
                yield from self.schemas(schema, after["properties"][name], f"{where}.{name}")
        for inner in ("items", "additionalProperties"):
            if isinstance(before.get(inner), dict) and isinstance(after.get(inner), dict):
                yield from self.schemas(before[inner], after[inner], f"{where}[]")


def _covers(wide, narrow):
    types = (wide.get("type"), narrow.get("type"))
    return types[0] in (None, types[1]) or types == ("number", "integer")


def _alternatives(schema, document):
    if "$ref" in schema:
        name = schema["$ref"].rpartition("/")[2]
        return _alternatives(document["components"]["schemas"][name], document)
    members = schema.get("anyOf") or schema.get("oneOf")
    return (
        [a for member in members for a in _alternatives(member, document)] if members else [schema]
    )


def _choices(schema):
    return {schema["const"]} if "const" in schema else set(schema.get("enum", ()))


def _tightened(before, after, where):
    if _choices(after) and not (_choices(before) and _choices(before) <= _choices(after)):
        yield f"{where}: a value is no longer accepted"
    if after.get("pattern") not in (None, before.get("pattern")):
        yield f"{where}: the pattern changed"
    for bounds, sign in ((LOWER_BOUNDS, 1), (UPPER_BOUNDS, -1)):
        for bound in bounds:
            if bound in after and (
                bound not in before or sign * (after[bound] - before[bound]) > 0
            ):
                yield f"{where}: {bound} is tighter"
