"""Fields of an object, by their steps or as a plan names them."""

import json
import re


class Absent:
    def __repr__(self):
        return "absent"


ABSENT = Absent()
WORD = r'"(?:[^"\\]|\\.)*"|[^"=,\]]+'


def copy(value):
    return json.loads(json.dumps(value))


def same(one, other):
    """Equality that keeps false apart from 0."""
    return one == other and (one is ABSENT or json.dumps(one, sort_keys=True) == json.dumps(other, sort_keys=True))


def text(value):
    return value if isinstance(value, str) else json.dumps(value)


def parse(path):
    """The steps of a plan's path: a key, a position, or the (key, text) pairs of an item. A scalar item has no key."""
    steps = []
    for field, inner in re.findall(r'([\w-]+)|\[((?:"(?:[^"\\]|\\.)*"|[^"\]])*)\]', path):
        if field:
            steps.append(field)
        elif re.fullmatch(WORD, inner):
            steps.append(json.loads(inner))
        else:
            pairs = re.findall(f"({WORD})?=({WORD})", inner)
            steps.append(tuple(tuple(json.loads(word) if word[:1] == '"' else word for word in pair) for pair in pairs))
    return tuple(steps)


def position(items, step):
    if isinstance(step, int):
        return step if step < len(items) else None

    def matches(item):
        return all((not key or key in item) and text(item[key] if key else item) == value for key, value in step)

    return next((index for index, item in enumerate(items) if isinstance(step, tuple) and matches(item)), None)


def get(value, path):
    for step in path:
        if isinstance(value, list) and (index := position(value, step)) is not None:
            value = value[index]
        else:
            value = value.get(step, ABSENT) if isinstance(value, dict) else ABSENT
    return value


def put(value, path, new, insert=False):
    parent, step = get(value, path[:-1]), path[-1]
    if new is ABSENT:
        if get(parent, [step]) is not ABSENT:
            del parent[step]
    elif isinstance(parent, list) and (insert or step >= len(parent)):
        parent.insert(step, new)
    else:
        parent[step] = new


def unexplained(old, new, shown, reordered=(), path=()):
    """The paths at which two values differ, and at or above which none of the `shown` paths ends."""
    if same(old, new) or path in shown:
        return
    below = list(dict.fromkeys(one[len(path)] for one in [*shown, *reordered] if one[: len(path)] == path != one))
    # A map that comes or goes may be shown by its keys.
    if below and ((old is ABSENT and isinstance(new, dict)) or (new is ABSENT and isinstance(old, dict) and old)):
        old, new = ({} if one is ABSENT else one for one in (old, new))
    if isinstance(old, dict) and isinstance(new, dict):
        steps = list(old | new)
    elif isinstance(old, list) and isinstance(new, list):
        names = [{position(items, step): step for step in below} for items in (old, new)]
        if not any(isinstance(step, tuple) for step in below) and len(old) == len(new) and path not in reordered:
            steps = range(len(old))
        else:
            stay = [step for step in below if None not in (position(old, step), position(new, step))]
            orders = [
                [
                    str(named.get(index) or json.dumps(item, sort_keys=True))
                    for index, item in enumerate(items)
                    if index not in named or named[index] in stay
                ]
                for named, items in zip(names, (old, new), strict=True)
            ]
            if (sorted(orders[0]) != sorted(orders[1])) if path in reordered else (orders[0] != orders[1]):
                yield path
            steps = stay
    else:
        yield path
        return
    for step in steps:
        yield from unexplained(get(old, [step]), get(new, [step]), shown, reordered, (*path, step))
