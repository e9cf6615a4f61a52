"""A request's JSON schema as a form, and the posted form as that request.

One pass does both, so that a field's choices can follow from the answers before it. A field that
is added to a schema appears in its form at once, and wording.toml gives it its words.
"""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any

from app.core.text import quote
from app.reports.wording import Wording, is_needed, wording
from app.web.choices import Choices
from app.web.controls import Posted, Slot, alternatives, chosen_or_typed, control
from app.web.fields import ABSENT, Field
from app.web.marks import mark_values

EARLIER_ROWS = "earlier"
"""In place of a dataset's id: the data that the starting request has inline."""
_MOST_ROWS = 100


def build_form(
    schema: dict[str, Any],
    scopes: Sequence[str],
    offered: Choices,
    initial: dict[str, Any],
    posted: Posted,
) -> Field:
    """The form, whose `value` is the request. What is `posted` overrides `initial`."""
    top = Slot(
        name="",
        pointer="",
        schema=schema,
        words=Wording(label=""),
        offered=offered,
        initial=initial,
        required=True,
    )
    return _Builder(schema.get("$defs", {}), posted).object(top, schema, scopes)


class _Builder:
    def __init__(self, definitions: dict[str, Any], posted: Posted) -> None:
        self._definitions = definitions
        self._posted = posted

    def _resolve(self, schema: dict[str, Any]) -> dict[str, Any]:
        return self._definitions.get(schema.get("$ref", "").rpartition("/")[2]) or schema

    def any(self, slot: Slot) -> Field:
        schema = self._resolve(alternatives(slot.schema)[0])
        if slot.words.typed:
            return chosen_or_typed(slot, self._posted)
        if "discriminator" in schema:
            return self._union(slot, schema)
        if schema.get("title") == "Data":
            return self._data(slot, schema)
        if "properties" in schema:
            return self.object(slot, schema, [schema["title"]])
        if slot.words.of and not slot.pick and slot.columns_of():
            return self._weights(slot, schema)
        if schema.get("type") == "object":
            return self._mapping(slot, schema)
        if slot.words.item or "$ref" in schema.get("items", {}):
            return self._rows(slot, schema)
        return control(slot, self._posted)

    def object(self, slot: Slot, schema: dict[str, Any], scopes: Sequence[str]) -> Field:
        given = {} if slot.initial is ABSENT else slot.initial
        given = {key: value for key, value in given.items() if value is not None}
        properties = {k: v for k, v in schema["properties"].items() if "const" not in v}
        words = {key: _words(key, own, scopes) for key, own in properties.items()}
        group, offered = slot.field("group"), slot.offered
        values: dict[str, Any] = {}
        answers: dict[str, Any] = {}
        required, left_out = set(schema.get("required", ())), set[str]()
        if slot.pointer == "" and "candidates" not in given:
            required.add("data")
        either = _either(properties, given, scopes)
        for key in sorted(properties, key=lambda key: words[key].position):
            if either and key in either.choices:
                source, chosen = self._choose(slot, either, given, words[key])
                group.children.append(source)
                required.add(chosen)
                left_out, either = set(either.choices) - {chosen}, None
            if key in left_out or (words[key].rare and key not in given):
                continue
            beside = dict.fromkeys(properties) | answers
            if words[key].pick == "other" or not is_needed(words[key], beside):
                continue
            # What was said of a column's values does not hold for another column.
            outdated = any(
                answers.get(of) != given[of] for of in words[key].of.split() if of in given
            )
            own = Slot(
                name=f"{slot.name}/{key}",
                pointer=f"{slot.pointer}/{key}",
                schema=properties[key],
                words=words[key],
                offered=offered,
                initial=ABSENT if outdated else given.get(key, ABSENT),
                required=key in required or words[key].ask,
                beside=answers,
            )
            is_marked = own.pick in ("yes", "result")
            if is_marked:
                child = mark_values(own, {} if outdated else given, self._posted)
            else:
                child = self.any(own)
            if not child.is_idle:
                group.children.append(child)
            if is_marked:
                values |= {} if child.value is ABSENT else child.value
            elif child.value is not ABSENT:
                values[key] = answers[key] = child.value
            elif properties[key].get("default") and not words[key].ask:
                answers[key] = properties[key]["default"]
            if own.pointer == "/data":
                offered = offered.with_data(values.get("data"))
            elif own.pointer == "/id_column":
                offered.id_column = values.get("id_column")
            elif own.pointer == "/carry_columns":
                offered.carry_columns = values.get("carry_columns", [])
        if values or slot.required or slot.initial == {}:
            group.value = values
        else:
            group.clear_errors()
        return group

    def _choose(
        self, slot: Slot, either: Wording, given: dict[str, Any], first: Wording
    ) -> tuple[Field, str]:
        """The question of which of several fields to give, and the field that was chosen."""
        start = next((key for key in either.choices if key in given), next(iter(either.choices)))
        own = Slot(
            name=f"{slot.name}/source",
            pointer=f"{slot.pointer}/source",
            schema={"type": "string", "default": start},
            words=replace(either, section=first.section),
            offered=slot.offered,
        )
        source = control(own, self._posted)
        return source, (source.texts or [start])[0]

    def _union(self, slot: Slot, schema: dict[str, Any]) -> Field:
        """A list of kinds, with the fields of the chosen one."""
        members = schema["discriminator"]["mapping"]
        known = {kind: words for kind, words in slot.words.choices.items() if kind in members}
        earlier = ABSENT if slot.initial is ABSENT else slot.initial["kind"]
        kind = control(
            replace(
                slot,
                name=f"{slot.name}/kind",
                pointer=f"{slot.pointer}/kind",
                schema={"type": "string"},
                words=replace(
                    slot.words,
                    more=False,
                    choices=known | {k: k for k in members if k not in known},
                ),
                initial=earlier,
            ),
            self._posted,
        )
        group = replace(slot, words=replace(slot.words, label="", help="")).field("group")
        group.children.append(kind)
        if kind.value is not ABSENT:
            member = self._resolve({"$ref": members[kind.value]})
            initial = slot.initial if kind.value == earlier else ABSENT
            # Kinds share the names of fields, which must not share their answers.
            own = replace(slot, name=f"{slot.name}/{kind.value}", initial=initial, required=True)
            fields = self.object(own, member, [member["title"]])
            if about := wording("kind", [member["title"]]):
                fields.children.insert(0, replace(own, words=about).field("group"))
            group.children += fields.children
            group.value = {"kind": kind.value} | fields.value
        return group

    def _data(self, slot: Slot, schema: dict[str, Any]) -> Field:
        """A list of files, and the conditions on the chosen one's rows."""
        given = {} if slot.initial is ABSENT else slot.initial
        inline = {key: given[key] for key in ("columns", "rows") if given.get(key) is not None}
        files = {EARLIER_ROWS: "The rows in the earlier request"} if inline else {}
        start = EARLIER_ROWS if inline else given.get("dataset_id", ABSENT)
        chosen = [*self._posted.get(f"{slot.name}/dataset_id", ())[:1], str(start)]
        files |= slot.offered.stored("file", chosen)
        file = control(
            replace(
                slot,
                name=f"{slot.name}/dataset_id",
                pointer=f"{slot.pointer}/dataset_id",
                schema={"type": "string"},
                words=replace(slot.words, pick="file", more=False, choices=files),
                initial=start,
            ),
            self._posted,
        )
        group = replace(slot, words=replace(slot.words, label="", help="")).field("group")
        group.children.append(file)
        if file.value is not ABSENT:
            group.value = inline if file.value == EARLIER_ROWS else {"dataset_id": file.value}
            asked = {key: own for key, own in schema["properties"].items() if key == "where"}
            conditions = schema | {"properties": asked}
            own = replace(slot, offered=slot.offered.with_data(group.value), required=True)
            where = self.object(own, conditions, [])
            group.children += where.children
            group.value = group.value | where.value
        return group

    def _rows(self, slot: Slot, schema: dict[str, Any]) -> Field:
        """A list with buttons to add and remove rows. A row's number in the form never changes."""
        given = [] if slot.initial is ABSENT else slot.initial
        if len(given) > _MOST_ROWS:
            return slot.field("kept", value=given)
        least = max(schema.get("minItems", 0), int(not given)) if slot.required else 0
        numbers = list(range(max(len(given), least)))
        if f"{slot.name}~" in self._posted:
            sent = dict.fromkeys(self._posted.get(slot.name, ()))
            numbers = [int(n) for n in sent if n.isdecimal() and len(n) < 6][:_MOST_ROWS]
        pressed = self._posted.get("do", [""])[0]
        if pressed == f"add {slot.name}":
            numbers.append(max([len(given) - 1, *numbers]) + 1)
        numbers = [number for number in numbers if pressed != f"remove {slot.name}/{number}"]
        rows = slot.field("rows", texts=[str(number) for number in numbers])
        for position, number in enumerate(numbers):
            row = replace(
                slot,
                name=f"{slot.name}/{number}",
                pointer=f"{slot.pointer}/{position}",
                schema=schema["items"],
                words=Wording(label=f"{slot.words.item or 'Row'} {position + 1}", pick=slot.pick),
                initial=given[number] if number < len(given) else ABSENT,
                required=True,
            )
            rows.children.append(self.any(row))
        rows.can_add = len(numbers) < min(schema.get("maxItems", _MOST_ROWS), _MOST_ROWS)
        rows.can_remove = not slot.required or len(numbers) > schema.get("minItems", 0)
        if numbers or slot.required:
            rows.value = [row.value for row in rows.children if row.value is not ABSENT]
        return rows

    def _mapping(self, slot: Slot, schema: dict[str, Any]) -> Field:
        """An object whose keys are a fixed list, the chosen columns, or the person's own."""
        values = schema["additionalProperties"]
        if keys := schema.get("propertyNames", {}).get("enum"):
            return self.object(slot, {"properties": dict.fromkeys(keys, values)}, [])
        if slot.words.of:
            return self._per_column(slot, values, {} if slot.initial is ABSENT else slot.initial)
        # A condition on a column takes either some of its values or a range.
        ranged = [each for each in alternatives(values) if "$ref" in each]
        forms = (
            {"value": alternatives(values)[0], "range": ranged[0]} if ranged else {"value": values}
        )
        pair = {
            "title": slot.pointer.rpartition("/")[2],
            "properties": {"key": {"type": "string"}} | forms,
            "required": ["key"] if ranged else ["key", "value"],
        }
        given = {} if slot.initial is ABSENT else slot.initial
        pairs = [
            {"key": key, "range" if isinstance(value, dict) else "value": value}
            for key, value in given.items()
        ]
        rows = self._rows(replace(slot, initial=pairs), {"items": pair})
        if rows.value is not ABSENT:
            pairs, rows.value = [each for each in rows.value if len(each) == 2], {}
            for each in pairs:
                if each["key"] in rows.value:
                    rows.error = f"{quote(each['key'])} is listed twice."
                rows.value[each["key"]] = each.get("range", each.get("value"))
        return rows

    def _weights(self, slot: Slot, schema: dict[str, Any]) -> Field:
        """A list with one number for each of the chosen columns."""
        columns = slot.columns_of()
        given = {} if slot.initial is ABSENT else dict(zip(columns, slot.initial, strict=False))
        group = self._per_column(slot, schema["items"] | {"default": 1}, given)
        if group.value is not ABSENT:
            group.value = [group.value.get(column, 1) for column in columns]
        return group

    def _per_column(self, slot: Slot, schema: dict[str, Any], given: dict[str, Any]) -> Field:
        group, values = slot.field("group"), {}
        for column in slot.columns_of():
            own = replace(
                slot,
                name=f"{slot.name}/{column.encode().hex()}",
                pointer=f"{slot.pointer}/{column}/value",
                schema=schema,
                words=Wording(label=column, pick=slot.words.pick, of="column"),
                initial=given.get(column, ABSENT),
                beside={"column": column},
            )
            group.children.append(child := control(own, self._posted))
            if child.value is not ABSENT:
                values[column] = child.value
        group.value = values or ABSENT
        return group


def _words(key: str, schema: dict[str, Any], scopes: Sequence[str]) -> Wording:
    """A field that has no wording yet is shown last, in the words of the API."""
    label, about = key.replace("_", " ").capitalize(), schema.get("description", "")
    return wording(key, scopes) or Wording(label=label, help=about, position=10**6, more=True)


def _either(
    properties: dict[str, Any], given: dict[str, Any], scopes: Sequence[str]
) -> Wording | None:
    """The fields of which an object takes one, unless the starting request has several."""
    words = wording("source", scopes)
    choices = {k: v for k, v in words.choices.items() if k in properties} if words else {}
    if words is None or len(choices) < 2 or len(choices.keys() & given.keys()) > 1:
        return None
    return replace(words, choices=choices)
