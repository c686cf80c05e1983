"""Holds a plan against what the server stored. Each function yields what is untrue."""

import json
import re

from .edits import PART_OF, STAND_IN
from .fields import ABSENT, get, parse, put, same, unexplained
from .schemas import SERVERS_OWN

UNKNOWN = "(known after apply)"
MEMBERSHIP = [("labels", PART_OF), ("annotations", "capstan.dev/set")]


def content(stored):
    metadata = {key: value for key, value in stored["metadata"].items() if key not in SERVERS_OWN}
    return {key: value for key, value in stored.items() if key != "status"} | {"metadata": metadata}


def reads_as(shown, value):
    """Whether a plan's words stand for the value."""
    if isinstance(shown, str) and (shown == UNKNOWN or shown.startswith("***")):
        return value is not ABSENT
    if isinstance(shown, dict) and isinstance(value, dict):
        return shown.keys() == value.keys() and all(reads_as(shown[key], value[key]) for key in shown)
    if isinstance(shown, list) and isinstance(value, list):
        return len(shown) == len(value) and all(map(reads_as, shown, value))
    return same(shown, value)


def rows(change):
    """The path, the values and whether only the order changes, of each field that a plan shows."""
    for field in change.get("fields", []):
        cut = [side for side in ("before", "after") if field.get(side, "").endswith("…")]
        old, new = (
            UNKNOWN if side in cut else json.loads(field[side]) if side in field else ABSENT
            for side in ("before", "after")
        )
        yield parse(field["path"]), old, new, all(field.get(side, "").startswith('["[') for side in ("before", "after"))


def hidden(change, before, after):
    """The fields that changed, and that the plan did not show."""
    shown, reordered = ({path for path, _, _, moved in rows(change) if moved == which} for which in (False, True))
    for path in unexplained(content(before), content(after), shown, reordered):
        yield "is not shown", path, f"{get(before, path)!r} became {get(after, path)!r}"


def invented(change, before, after):
    """The fields that the plan showed, and that did not change in that way."""
    for path, old, new, moved in rows(change):
        was, now = get(before, path), get(after, path)
        # What the server allocates anew may happen to be what it was.
        is_change = not same(was, now) or UNKNOWN in json.dumps(new, default=str)
        if not is_change or not (moved or (reads_as(old, was) and reads_as(new, now))):
            yield "is shown wrongly", path, f"the plan has {old!r} to {new!r}, and {was!r} became {now!r}"


def anonymous(stored, manifest):
    """The object without its name, its set and what the server allocates."""
    words = json.dumps(content(stored)).replace(stored["metadata"]["uid"], UNKNOWN)
    result = json.loads(words.replace(f'"{stored["metadata"]["name"]}"', f'"{STAND_IN}"'))
    for section, key in [*MEMBERSHIP, ("annotations", "deprecated.daemonset.template.generation")]:
        result["metadata"].setdefault(section, {}).pop(key, None)
    if stored["kind"] == "Job":  # one that was made without labels was given those of its Pods
        for key in ("controller-uid", "job-name"):
            put(result, ("metadata", "labels", key), ABSENT)
            put(result, ("metadata", "labels", f"batch.kubernetes.io/{key}"), ABSENT)
    if stored.get("aggregationRule") is not None:  # its rules are its controller's
        put(result, ("rules",), ABSENT)
    if stored["kind"] == "Service":
        ports = [("spec", "ports", index, "nodePort") for index in range(len(result["spec"].get("ports", [])))]
        for path in [
            ("spec", "clusterIP"),
            ("spec", "clusterIPs", 0),
            ("spec", "healthCheckNodePort"),
            ("spec", "ipFamilies"),
            *ports,
        ]:
            if get(result, path) not in (ABSENT, "None") and get(manifest, path) in (ABSENT, None, "", 0, []):
                put(result, path, UNKNOWN)
    return result


def left_over(change, after, edit, excused):
    """The fields in which the object differs from a new one, without a word about them in this plan or an earlier one.

    `excused` holds the fields that have been spoken of."""
    for note in change.get("notes", []):
        if found := re.match(r"Kept by the server, and would differ in a new object: (.*)\.$", note):
            excused.update(parse(path) for path in found[1].split(", "))
    stored, fresh = anonymous(after, edit.manifest), anonymous(edit.fresh, edit.manifest)
    for path in unexplained(stored, fresh, excused):
        yield "differs from a new object", path, f"it is {get(stored, path)!r}, and would be {get(fresh, path)!r}"


def replacement(live, edit):
    """What a new object would be, in the place of `live`."""
    result = json.loads(
        json.dumps(content(edit.fresh))
        .replace(f'"{STAND_IN}"', f'"{live["metadata"]["name"]}"')
        .replace(edit.fresh["metadata"]["uid"], live["metadata"]["uid"])
    )
    result["metadata"]["resourceVersion"] = live["metadata"]["resourceVersion"]
    if "ipFamilyPolicy" in result.get("spec", {}) and not edit.manifest["spec"].get("ipFamilyPolicy"):
        del result["spec"]["ipFamilyPolicy"]  # allocated with the addresses
    if live["kind"] == "Service" and (families := edit.manifest["spec"].get("ipFamilies")):
        put(result, ("spec", "ipFamilies"), families)  # a second one is allocated too
    return result
