"""Reading the output of `capstan plan -o json`."""

import json
from typing import Any

from rig.api import Object
from rig.process import Argument
from rig.sets import Set


class Plan:
    """A plan, whose changes are looked up by "Kind/name" or by name alone."""

    def __init__(self, reply: Object) -> None:
        self.changes: list[Object] = reply.get("changes", [])
        self.summary: Object = reply.get("summary", {})
        self.faults: list[Object] = reply.get("faults", [])

    @classmethod
    def of(cls, shop: Set, objects: list[Object], *flags: Argument, code: int = 1) -> "Plan":
        return cls(shop.plan(objects, "-o", "json", *flags, code=code).json)

    def __getitem__(self, name: str) -> Object:
        (change,) = (one for one in self.changes if name in (one["object"]["name"], title(one["object"])))
        return change

    @property
    def actions(self) -> dict[str, str]:
        """The action for each object that is not unchanged, by "Kind/name"."""
        named = {title(one["object"]): one["action"].removeprefix("ACTION_").lower() for one in self.changes}
        return {name: action for name, action in named.items() if action != "unchanged"}

    def fields(self, name: str) -> dict[str, tuple[Any, Any]]:
        """The values before and after of each changed field. None stands for an absent one."""
        return {
            field["path"]: (json.loads(field.get("before", "null")), json.loads(field.get("after", "null")))
            for field in self[name].get("fields", [])
        }


def title(reference: Object) -> str:
    return f"{reference['kind']}/{reference['name']}"
