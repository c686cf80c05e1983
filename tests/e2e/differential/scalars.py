"""Objects whose scalars, keys and layout are awkward."""

import json

HEAD = "apiVersion: example.com/v1\nkind: Thing\nmetadata:\n  name: thing\n"
WORDS = ["yes", "No", "on", "OFF", "y", "n", "true", "False", "null", "NULL", "~", "<<", "=", "-", "---", "..."]
WORDS += ["?", ":", "#", "a", "b", "web", "é", "日本", "x-y", "x_y", "aB", "a1", "a01", "a10"]
PIECES = [*WORDS, *" \t\n'\"\\,[]{}&*!|>%@`:#", ": ", " #", "\n\n", "  ", " \n", "\r", "\xa0", "😀", "\u2028", "\x1b"]
STAMPS = ["2001-01-01", "2001-1-2", "2001-02-30", "2001-12-14t21:59:43.10-05:00", "2001-12-14 21:59:43.10"]
STAMPS += ["2001-12-14T1:2:3Z", "2001-12-14T21:59:43+00:00", "2001-12-14T21:59:43", "12:30", "1:2:3.4", "190:61"]


def number(rng):
    """Something that is a number, or nearly."""
    sign = rng.choice(["", "", "", "-", "+"])
    digits = "".join(rng.choices("0011789_", k=rng.choice([1, 2, 3, 7, 19, 20, 22])))
    form = rng.choice(["{}", "{}", "0x{}", "0o{}", "0b{}", "{}.", ".{}", "{}.5", "0.0000{}", "{}e3", "{}.0E-9", "{}Mi"])
    return sign + form.format(digits)


def bare(rng):
    return rng.choice([number(rng), number(rng), rng.choice(STAMPS), rng.choice(WORDS[:13])])


def string(rng):
    if rng.random() < 0.25:
        return bare(rng)
    if rng.random() < 0.4:
        words = ["x" * rng.randint(1, 30), "word", "é", "it's", "", rng.choice(PIECES)]
        return " ".join(rng.choices(words, weights=[6, 12, 1, 1, 1, 1], k=rng.randint(5, 40)))
    return rng.choice(["", "", "", "", "\ufeff"]) * (rng.random() < 0.2) + "".join(
        rng.choices(PIECES, k=rng.randint(0, 6))
    )


def quoted(text):
    return json.dumps(text, ensure_ascii=False).replace("\ufeff", "\\uFEFF")


def alone(text):
    return {"kustomization.yaml": "resources: [thing.yaml]\n", "thing.yaml": text}


def strings(rng):
    """Strings as keys and as values, at several depths. No key has a digit: their order has no single answer."""
    lines = []
    for index in range(60):
        key = "".join(c for c in string(rng) if not c.isdigit()).replace("<<", "<")
        value = rng.choice(["{}", "[{}]", "[[{}, {{}}]]"]).format(quoted(string(rng)))
        lines.append(f"k{index}:\n  ? {quoted(key)}\n  : {value}\n")
    keys = {
        "".join(rng.choices(["a", "B", "_", "-", ".", "é"], k=2)) + rng.choice(["", "1", "01", "2", "10"])
        for _ in range(30)
    }
    return alone(HEAD + "".join(lines) + "order:\n" + "".join(f"  {quoted(key)}: 1\n" for key in sorted(keys)))


def typed(rng):
    """Bare scalars, in the places that read them differently."""
    values = [bare(rng) for _ in range(25)]
    entries = "".join(f"    k{index}: {value}\n" for index, value in enumerate(values))
    tagged = rng.choice(
        ["!!str 1", "!!float 1", '!!int "3"', "!!binary aGk=", "!x y", "! 1", "!!null ~", "!!int x", ".inf"]
    )
    return alone(f"{HEAD}  annotations:\n{entries}  labels:\n{entries}flow: [{', '.join(values)}]\ntagged: {tagged}\n")


def block_scalar(rng, indent):
    header = rng.choice("||>") + rng.choice(["", "", "-", "+", "2", "2-"]) + rng.choice(["", "", " # note"])
    lines = rng.choices(
        ["text", "more words", "", "", " in", "  # no note", "a: b", "end ", "x\ty"], k=rng.randint(0, 6)
    )
    return header + "\n" + "".join((" " * (indent + 2) + line if line else "") + "\n" for line in lines)


class Layout:
    """Writes random YAML in many styles."""

    def __init__(self, rng):
        self.rng, self.anchors, self.mappings = rng, [], []

    def gap(self, indent):
        return self.rng.choice([" ", " ", " ", " ", "", "\t", "\n" + " " * indent, "\n", " # note\n" + " " * indent])

    def inline(self, indent, depth):
        rng, fold = self.rng, "\n" * self.rng.randint(1, 2) + " " * (indent + 2)
        if depth and rng.random() < 0.3:
            items = [self.inline(indent, depth - 1) for _ in range(rng.randint(0, 3))]
            if rng.random() < 0.5:
                return "[" + ",".join(self.gap(indent) + item for item in items) + self.gap(indent) + "]"
            pairs = (f"{self.gap(indent)}f{i}: {rng.choice([item, item, ''])}" for i, item in enumerate(items))
            return "{" + ",".join(pairs) + "}"
        if self.anchors and rng.random() < 0.1:
            return f"*{rng.choice(self.anchors)} "
        choices = [
            f"a b{fold}c",
            f"'it''s {fold} x'",
            f'"a\\t \\{fold} b{fold}\\x41"',
            "http://a/b#c",
            "-a",
            "a:b",
            "''",
        ]
        return rng.choice([bare(rng), *choices])

    def value(self, indent, depth, in_mapping):
        """What follows `key:` or `-`, to the end of its last line."""
        rng, roll = self.rng, self.rng.random()
        anchor = f"a{rng.randrange(1000)}" if rng.random() < 0.15 else ""
        lead, end = (
            f" &{anchor}" if anchor else "",
            rng.choice(["\n", "\n", "\n", " # note\n", "  \n", "\n\n", "\n# note\n"]),
        )
        if anchor:
            # After an anchor, go-yaml can move a comment into a string below. Capstan does not.
            end = "\n"
        if depth and roll < 0.3:
            text = end + self.mapping(indent + rng.choice([1, 2, 4]), depth - 1)
            self.mappings += [anchor] * bool(anchor)
        elif depth and roll < 0.5:
            inner = indent + rng.choice([0, 2] if in_mapping else [2])
            text = end + "".join(
                " " * inner + "-" + self.value(inner, depth - 1, False) for _ in range(rng.randint(1, 3))
            )
        elif depth and roll < 0.6 and not in_mapping and not anchor:
            text = " " + self.mapping(indent + 2, depth - 1).lstrip()
        elif roll < 0.7:
            text = " " + block_scalar(rng, indent)
        elif roll < 0.75:
            text = end
        else:
            text = " " + self.inline(indent, 2) + end
        self.anchors += [anchor] * bool(anchor)
        return lead + text

    def mapping(self, indent, depth):
        text = ""
        for key in self.rng.sample(["a", "b", "'c'", '"d e"', "f g", "h "], self.rng.randint(1, 4)):
            text += f"{' ' * indent}{key}:{self.value(indent, depth, True)}"
        if self.mappings and self.rng.random() < 0.3:
            text += f"{' ' * indent}<<: [*{self.rng.choice(self.mappings)}, {{a: 1, z: 2}}]\n"
        return text


def layout(rng):
    """Nested collections in mixed styles, sometimes with a slip of the finger."""
    text = "spec:\n" + Layout(rng).mapping(2, 3)
    if rng.random() < 0.4:
        at = rng.randrange(6, len(text))
        text = text[:at] + rng.choice(["", *" \n:-#'\"[]{},?|"]) + text[at + rng.randint(0, 1) :]
    text = (
        rng.choice(["", "", "---\n", "\ufeff", "# note\n--- # note\n"])
        + HEAD
        + text
        + rng.choice(["", "", "---\n", "...\n"])
    )
    return alone(text.replace("\n", "\r\n") if rng.random() < 0.1 else text)


def settings(rng, indent, step, depth):
    """The lines of a mapping as people write it in a configuration file."""
    lines, pad = [], " " * indent
    for key in rng.sample(["alpha", "beta", "'gamma'", '"delta"', "e f"], rng.randint(1, 3)):
        lines += rng.choice([[], [], [], [""], [f"{pad}# about"], ["", f"{pad}# one", f"{pad}# two"]])
        remark, roll = rng.choice(["", "", "", "  # why"]), rng.random()
        value = rng.choice(["1", "yes", "'a'", '"b"', "a b", "[1,2]", "{a: b}", "~", "http://a:1/b", "[]", "0x1F"])
        if depth and roll < 0.3:
            lines += [f"{pad}{key}:{remark}", *settings(rng, indent + step, step, depth - 1)]
        elif roll < 0.45:
            item = " " * (indent + rng.choice([0, step]))
            lines += [f"{pad}{key}:", *rng.choice([[], [f"{item}# first"]]), f"{item}- {value}{remark}"]
            lines += [f"{item}- name: a", f"{item}  value: {value}"]
        elif roll < 0.55:
            lines += [f"{pad}{key}: {rng.choice(['|', '|-', '>', '>-'])}", f"{pad}  one", f"{pad}  two"]
        else:
            lines += [f"{pad}{key}: {value}{remark}"]
    return lines


def embedded(rng):
    """A replacement that writes into the YAML inside a string, which keeps its styles and comments."""
    step = rng.choice([2, 4])
    lines = [*rng.choice([[], ["# top"], ["# top", ""]]), "first: 1", *settings(rng, 0, step, 2), "last:"]
    lines += [*settings(rng, step, step, 1), " " * step + "target: " + rng.choice(["old", "'old'", '"old"', "1"])]
    lines += rng.choice(
        [[], [], ["# end", ""], ["", "# end", ""], [" " * step + "# foot", ""], [" " * step + "# foot", "z: 1"]]
    )
    field = rng.choice(["target", "made.deep"])
    target = {"select": {"kind": "Thing"}, "fieldPaths": [f"text.last.{field}"], "options": {"create": True}}
    replacement = {"sourceValue": rng.choice(["new", "2", "a: b", "true"]), "targets": [target]}
    kustomization = {"resources": ["thing.yaml"], "replacements": [replacement]}
    return {"kustomization.yaml": kustomization, "thing.yaml": HEAD + f"text: {quoted(chr(10).join(lines))}\n"}
