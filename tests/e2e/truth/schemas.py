"""The server's OpenAPI schemas, as places that can be walked."""

from dataclasses import dataclass

from rig import eventually

SERVERS_OWN = {
    "creationTimestamp",
    "deletionGracePeriodSeconds",
    "deletionTimestamp",
    "generation",
    "managedFields",
    "resourceVersion",
    "selfLink",
    "uid",
}
# What a map may hold where its schema allows anything.
ANYTHING = {"word": {"type": "string"}, "count": {"type": "integer"}, "on": {"type": "boolean"}}
ANYTHING |= {
    "list": {"type": "array", "items": {"type": "string"}},
    "map": {"type": "object", "properties": ANYTHING.copy()},
}


@dataclass(frozen=True)
class Place:
    """A schema, with its reference resolved. `label` is the same wherever one field of one type occurs."""

    named: dict
    schema: dict
    label: str
    type_name: str = ""

    @classmethod
    def of(cls, api, api_version, kind):
        group, _, version = api_version.rpartition("/")
        path, identity = (
            f"{'apis' if group else 'api'}/{api_version}",
            {"group": group, "version": version, "kind": kind},
        )
        eventually(lambda: path in str(api.request("GET", "/openapi/v3")), f"the schema of {kind}")
        named = api.request("GET", f"/openapi/v3/{path}")["components"]["schemas"]
        (root,) = (one for one in named.values() if identity in one.get("x-kubernetes-group-version-kind", []))
        fields = {key: one for key, one in root["properties"].items() if key not in ("apiVersion", "kind", "status")}
        marks = {"type": "object", "additionalProperties": {"type": "string"}}
        fields["metadata"] = {"type": "object", "properties": {"labels": marks, "annotations": marks}}
        return cls(named, root | {"properties": fields}, kind)

    def _at(self, schema, step):
        label = f"{self.type_name or self.label}{step}"
        if reference := schema.get("allOf", [schema])[0].get("$ref"):
            name = reference.rpartition("/")[2]
            return Place(self.named, self.named[name] | schema, label, name.rpartition(".")[2])
        return Place(self.named, schema, label)

    @property
    def type(self):
        if self.type_name == "Quantity":
            return "quantity"
        if self.type_name == "IntOrString" or self.schema.get("x-kubernetes-int-or-string"):
            return "int-or-string"
        return self.schema.get("format") if self.schema.get("format") in ("byte", "date-time") else self.schema["type"]

    @property
    def fields(self):
        """The fields of a struct that a manifest may set."""
        fields = (
            ANYTHING if self.schema.get("x-kubernetes-preserve-unknown-fields") else self.schema.get("properties", {})
        )
        # A webhook's address stays the one on loopback.
        closed = SERVERS_OWN if self.type_name == "ObjectMeta" else {"clientConfig", "status"}
        return {key: schema for key, schema in fields.items() if key not in closed}

    @property
    def is_map(self):
        return "additionalProperties" in self.schema

    def child(self, step):
        """The place of a field, a key or an item, unless it is not to be edited."""
        if isinstance(step, int):
            return self._at(self.schema["items"], "[]") if "items" in self.schema else None
        if self.is_map:
            return self._at(self.schema["additionalProperties"], "{}")
        return self._at(self.fields[step], f".{step}") if step in self.fields else None

    def at(self, path):
        place = self
        for step in path:
            place = place and place.child(step)
        return place

    def structural(self):
        """The same schema as a CRD has to write it: in one piece, and without the defaults that stand for Go's zero."""
        if self.type in ("quantity", "int-or-string"):
            return {"x-kubernetes-int-or-string": True}
        kept = (
            "type",
            "enum",
            "required",
            "x-kubernetes-list-type",
            "x-kubernetes-list-map-keys",
            "x-kubernetes-map-type",
        )
        schema = {key: self.schema[key] for key in kept if key in self.schema}
        if self.schema.get("default"):
            schema["default"] = self.schema["default"]
        if self.is_map:
            schema["additionalProperties"] = self.child("").structural()
        elif self.fields:
            schema["properties"] = {key: self.child(key).structural() for key in self.fields}
        elif self.type == "array":
            schema["items"] = item = self.child(0).structural()
            keys = [
                key for key in schema.get("x-kubernetes-list-map-keys", []) if "default" not in item["properties"][key]
            ]
            if keys:
                item["required"] = sorted({*item.get("required", []), *keys})
        return schema
