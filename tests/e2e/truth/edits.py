"""Edits of one field, drawn from a kind's schema. The server says which of them leave the object valid."""

import base64
import itertools
import json
import re
from collections import Counter, defaultdict
from dataclasses import dataclass

from rig import ApiError

from .fields import ABSENT, copy, get, put

STAND_IN, PART_OF = "stand-in", "applyset.kubernetes.io/part-of"
TRIES, REPAIRS = 12, 4
LARGE = 1500
EMPTY = {"object": {}, "array": [], "integer": 0, "number": 0, "boolean": False, "int-or-string": 0, "quantity": "0"}
VALUES = {
    "boolean": [True, False],
    "integer": [1, 2, 3, 10, 30, 600, 3600],
    "number": [1, 0.5, 2.5],
    "int-or-string": [1, 2, 80, "25%", "web"],
    "quantity": ["1", 2, "1000m", "100m", 0.5, "1Gi", "1024Mi", "1.5Gi", "1e3"],
    "byte": [base64.b64encode(word).decode() for word in (b"one", b"two")],
    "date-time": ["2020-01-02T03:04:05Z", "2021-01-02T03:04:05+01:00"],
    "string": ["a", "b", "c", "web"],
}
# Tried where the server refuses a plain word.
SHAPES = ["/a", "/b", "example.com/a", "a.example.com", "10.1.0.0/16", "10.1.2.3", "metadata.name", "limits.cpu", "v1"]
KEYS = {"quantity": ["cpu", "memory", "storage"]}
KEYS_OF_ITEMS = [("containerPort", "port", "protocol"), ("name",), ("uid",)]


@dataclass(frozen=True)
class Edit:
    """`manifest` after `verb` was done to the field at `path`, and what the server would create from it."""

    verb: str
    path: tuple
    manifest: dict
    fresh: dict

    def __str__(self):
        return f"{self.verb} {'.'.join(map(str, self.path))}"


def only_seems_valid(sent, stored):
    """Whether a dry run has passed a port out of range, or two items whose keys are the same once they are stored."""
    if isinstance(sent, dict) and isinstance(stored, dict):
        is_out_of_range = "port" in sent and isinstance(sent.get("nodePort"), int) and sent["nodePort"] > 32767
        return is_out_of_range or any(only_seems_valid(value, stored.get(key)) for key, value in sent.items())
    if not isinstance(sent, list) or not isinstance(stored, list):
        return False
    for keys in KEYS_OF_ITEMS:
        names = [
            [repr([item.get(key, ABSENT) for key in keys]) for item in items if isinstance(item, dict)]
            for items in (sent, stored)
        ]
        if len(set(names[1])) < len(set(names[0])):
            return True
    return any(map(only_seems_valid, sent, stored))


class Editor:
    """Prefers the fields that it has tried least, and learns which values each takes."""

    def __init__(self, api, rng, is_taken):
        self._api, self._rng = api, rng
        self._tried, self._accepted = Counter(), defaultdict(list)
        # A dry run does not check these. They come from the bands that the server hands out last.
        bands = range(30000, 30080), (f"10.96.0.{number}" for number in range(2, 250))
        ports, addresses = (itertools.filterfalse(is_taken, itertools.cycle(band)) for band in bands)
        self._scarce = {"ServicePort.nodePort": ports, "ServiceSpec.healthCheckNodePort": ports}
        self._scarce |= {"ServiceSpec.clusterIP": addresses, "ServiceSpec.clusterIPs[]": addresses}

    def fresh(self, manifest):
        """What a member of a set would be if it were created now, under the name STAND_IN."""
        metadata = manifest["metadata"]
        labels = (metadata.get("labels") or {}) | {PART_OF: "set"}
        member = manifest | {"metadata": metadata | {"name": STAND_IN, "labels": labels}}
        path = self._api.path(f"{manifest['apiVersion']}/{manifest['kind']}", STAND_IN, metadata.get("namespace"))
        return self._api.request(
            "PATCH", path, member, "application/apply-patch+yaml", dryRun="All", fieldManager="rig"
        )

    def edit(self, root, manifest, stored, verb=None):
        """A valid edit, if one is found. `stored` has the server's defaults, which are values worth writing out.
        If the `verb` is given, other fields change too where the server demands it."""
        weights = {"add": 5 if len(json.dumps(manifest)) < LARGE else 1, "change": 2, "empty": 2, "drop": 2}
        for _ in range(TRIES):
            drawn = verb or self._rng.choices(list(weights), list(weights.values()))[0]
            options = list(self._options(root, manifest, (), drawn))
            if not options:
                continue
            options = self._rng.sample(options, min(len(options), 6))
            path, place = min(options, key=lambda option: self._tried[drawn, option[1].label])
            self._tried[drawn, place.label] += 1
            edited = copy(manifest)
            put(edited, path, self._new_value(drawn, place, get(stored, path)), insert=drawn == "add")
            # Only a kubelet could end a Pod that has a node.
            if edited["kind"] == "Pod" and get(edited, ("spec", "nodeName")) not in (ABSENT, None, ""):
                continue
            fresh = self._repair(root, edited, () if verb else path, drawn in ("add", "change"))
            if (
                fresh
                and not only_seems_valid(edited, fresh)
                and json.dumps(edited, sort_keys=True) != json.dumps(manifest, sort_keys=True)
            ):
                self._learn(place, get(edited, path))
                return Edit(drawn, path, edited, fresh)
        return Edit("keep", (), manifest, stored)

    def _options(self, place, value, path, verb):
        """The fields at any depth to which `verb` can be done."""
        if isinstance(value, dict):
            steps, known = list(value), self._keys(place) if place.is_map else place.fields
            new = [key for key in known if key not in value]
        elif isinstance(value, list):
            steps, new = range(len(value)), [self._rng.randint(0, len(value))]
        else:
            return
        if verb == "add":
            yield from (((*path, step), place.child(step)) for step in new)
        for step in steps:
            if not (child := place.child(step)):
                continue
            is_struct = isinstance(value[step], dict) and bool(value[step])
            if verb != "add" and (*path, step) != ("metadata",) and not (verb == "change" and is_struct):
                yield (*path, step), child
            yield from self._options(child, value[step], (*path, step), verb)

    def _new_value(self, verb, place, stored):
        luck = self._rng.random()
        if verb == "drop":
            return ABSENT
        if verb == "empty" or (verb == "add" and luck < 0.15):
            return None if self._rng.random() < 0.2 else copy(EMPTY.get(place.type, ""))
        if verb == "change" and isinstance(stored, list) and len(stored) > 1 and luck < 0.5:
            return copy(stored[::-1])
        if verb == "add" and luck < 0.4 and isinstance(stored, str | int) and place.label not in self._scarce:
            return stored
        return self._value(place)

    def _keys(self, place):
        return KEYS.get(place.child("").type, ["a", "b", "example.com/c"])

    def _value(self, place, refused=False):
        rng = self._rng
        if place.type == "array":
            return [self._value(place.child(0)) for _ in range(rng.choice([1, 1, 1, 2]))]
        if place.type == "object":
            known = self._keys(place) if place.is_map else list(place.fields)
            keys = [key for key in place.schema.get("required", []) if key in known]
            keys += rng.sample(known, min(len(known), rng.choice([0, 1, 1] if keys else [1, 1, 2])))
            return {key: self._value(place.child(key)) for key in keys}
        if place.label in self._scarce:
            return "None" if place.type == "string" and rng.random() < 0.5 else next(self._scarce[place.label])
        if "enum" in place.schema:
            return rng.choice(place.schema["enum"])
        if self._accepted[place.label] and rng.random() < 0.7:
            return rng.choice(self._accepted[place.label])
        if place.type != "string":
            return rng.choice(VALUES[place.type])
        quoted = re.findall(r'["`]([\w./:*-]+)["`]', place.schema.get("description", ""))
        return rng.choice(rng.choice([SHAPES if refused else VALUES["string"], quoted or VALUES["string"]]))

    def _learn(self, place, value):
        if isinstance(value, dict | list):
            for step, child in value.items() if isinstance(value, dict) else enumerate(value):
                if inner := place.child(step):
                    self._learn(inner, child)
        elif value not in (ABSENT, None, "", *self._accepted[place.label]):
            self._accepted[place.label].append(value)

    def _repair(self, root, manifest, within, may_change):
        """Follows the server's complaints about fields `within` a path until it has none. Gives what it would store."""
        for _ in range(REPAIRS):
            try:
                return self.fresh(manifest)
            except ApiError as error:
                causes = json.loads(str(error).partition(": ")[2]).get("details", {}).get("causes", [])
            if not may_change or not causes or not all(self._follow(root, manifest, within, one) for one in causes[:2]):
                break
        return None

    def _follow(self, root, manifest, within, cause):
        steps = re.findall(r"\[(\d+)\]|\[([^\]]+)\]|([^.\[]+)", cause.get("field", ""))
        path = tuple(int(index) if index else key or field for index, key, field in steps)
        place, advice = root.at(path), cause.get("message", "").partition(": ")[2].partition(": ")[2]
        if (
            not path
            or not place
            or path[: len(within)] != within
            or not isinstance(get(manifest, path[:-1]), dict | list)
        ):
            return False
        if cause["reason"] in ("FieldValueForbidden", "FieldValueDuplicate"):
            value = ABSENT
        elif place.type == "string" and (named := re.findall(r"""["']([\w./:-]+)["']""", advice)):
            value = self._rng.choice(named)
        elif (
            place.type == "integer"
            and place.label not in self._scarce
            and (bounds := re.search(r"(\d+)(?:-| and )(\d+)", advice))
        ):
            value = self._rng.randint(*sorted(map(int, bounds.groups())))
        else:
            value = self._value(place, refused=True)
        put(manifest, path, value)
        return True
