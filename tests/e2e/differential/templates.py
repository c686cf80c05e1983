"""Random templates, for comparing the engine with helm's. Each is a text that may well be wrong."""

import json
from pathlib import Path

VALUES = {
    "s": "text",
    "n": 3,
    "f": 2.5,
    "big": 12345678,
    "t": True,
    "no": False,
    "e": "",
    "l": [1, "two", None, {"k": "v"}, [3.5]],
    "words": ["b", "a", "c", "a"],
    "m": {"a": 1, "b": {"c": "d", "e": [], "f": {}}, "z": "", "10": "x", "9": "y"},
    "o": {"a": 0, "b": {"c": "", "g": 1e21}, "z": [1], "k y": "yes"},
    "rows": [{"name": "a", "port": 80}, {"name": "b", "more": {"x": "multi\nline\n"}}],
}
STRINGS = [
    *[
        "",
        " ",
        "a",
        "abc",
        "Hello World",
        "  padded\t\n",
        "a,b,,c",
        "/a/b/../c.txt",
        "a/",
        "é€😀 x",
        "line\ntwo\n",
        "x'y\"z",
    ],
    *[
        "HTTPServer2go",
        "some_words-mixed Up",
        "_lead",
        "camelCase9X",
        "<a href='x'>&",
        "%d",
        "null",
        "yes",
        "1:20",
        "- a",
    ],
    *[
        "0",
        "12",
        "-7",
        "0x1F",
        "010",
        "1.50",
        "2.0",
        "1e3",
        "1_000",
        "YWJj",
        "YW=j",
        "YWI",
        "MFRGG===",
        "a: b\nc: [1, 2.0]",
    ],
    *['{"a": [1, null]}', "[1, 2]", "{a", "a = 1\n[b]\nc = [2.5]", "the quick brown fox jumps over the lazy dog " * 3],
]
SAMPLES = {
    "s": [
        *map(json.dumps, STRINGS[:9]),
        *(json.dumps(text, ensure_ascii=False) for text in STRINGS[9:]),
        '"\\xff\\x00"',
        ".Values.s",
    ],
    "i": ["0", "1", "2", "3", "5", "8", "12", "-1", "-3", "(len .Values.l)"],
    "b": ["true", "false", ".Values.t"],
    "n": [
        "0",
        "1",
        "-4",
        "7",
        "0.1",
        "0.2",
        "2.5",
        "-1.5",
        "1e6",
        "1e-7",
        '"3"',
        '"1.5"',
        '"x"',
        ".Values.n",
        ".Values.big",
        "true",
    ],
    "l": [
        "list",
        "(list 1 2 2 3)",
        '(list "a" "" nil)',
        ".Values.l",
        ".Values.words",
        ".Values.rows",
        "(until 3)",
        '(splitList "," "x,y")',
    ],
    "m": [
        "dict",
        *(f"(deepCopy .Values.{key})" for key in ("m", "o", "m.b")),
        '(dict "a" nil "b" (dict "c" 1) "z" false)',
    ],
    "k": ['"a"', '"b"', '"c"', '"z"', '"none"'],
    "r": [
        json.dumps(text)
        for text in (
            r"\w+",
            "^a",
            "[^a-z]",
            r"(\w)(?P<x>\w)",
            "",
            "a*",
            r"\s+",
            "(?i)O",
            "[",
            r"\d{2,}|\.",
            r"[\w-.]",
            r"\bt",
            "a{",
            r"\pL+",
            "$",
        )
    ],
    "p": ['"$1"', '"${2}x"', '"$x$$"', '"-"', '"$1x"', '"${"'],
    "v": [
        f'"{text}"'
        for text in ("1.2.3", "v1.2", "1", "0.0.3", "0.2.5", "1.2.3-rc.1", "1.3.0-0+b", "2.0.0", "1.02.3", "x")
    ],
    "c": [
        f'"{operator}{text}"'
        for operator in ("", "=", "!=", ">", "<", ">=", "<= ", "~", "^")
        for text in ("1.2.3", "1.x", "1.2", "*", "0.2", "0.0.3", "1.2.3-0")
    ]
    + ['"1 - 1.2"', '">1, <2 || 0.x"', '">=1.2-0 <2"', '""'],
    "d": [
        '(toDate "2006-01-02T15:04:05Z07:00" "2024-02-29T13:04:05.12+01:00")',
        '(toDate "Jan _2 06" "Mar  7 99")',
        '(toDate "2006" "x")',
    ],
    "y": [
        f'"{text}"'
        for text in (
            "2006-01-02",
            "Mon Jan _2 15:04:05 MST 2006",
            "3:4:5 PM .000 .999 -07:00 Z0700",
            "Monday January 002 06",
        )
    ],
    "z": ['"UTC"', '"Asia/Tokyo"', '"Nowhere"'],
    "h": ['"1h30m"', '"-1.5h"', '"90"', '"2400h"', '"100ms"', "(int64 4000)", "61"],
    "u": [
        f'"{text}"'
        for text in (
            "https://u:p%20w@host:8443/a%20b/c?x=1&y#f",
            "host:80",
            "/p",
            "mailto:a@b",
            "http://[::1]:80",
            "a b:c",
            "//h/x",
        )
    ],
    "f": [
        f'"{text}"'
        for text in (
            "%v|%v",
            "%s %d",
            "%q",
            "%5.2f|%-6s|",
            "%x %X",
            "%08.3d %+d",
            "%T %t",
            "%e %g",
            "%[2]v %[1]v",
            "%#v",
            "%*d",
            "%c%U%b%o",
            "%!%",
            "%.2s%%",
            "%+v % d",
            "%6.3g",
        )
    ],
}
SAMPLES["a"] = [
    *(one for kind in "nlm" for one in SAMPLES[kind]),
    *SAMPLES["s"][::2],
    "nil",
    ".Values.none",
    ".Values.no",
    "(int64 5)",
    ".Values.f",
]

# The kinds of the arguments of each function. Those whose result is random or in a random order are tested apart.
SIGNATURES = {
    "s": "trim upper lower title untitle nospace initials swapcase snakecase camelcase kebabcase sha1sum sha256sum "
    "sha512sum adler32sum atoi base dir clean ext isAbs osBase osDir osClean osExt osIsAbs b64enc b64dec b32enc "
    "regexQuoteMeta mustFromJson getHostByName",
    "a": "not len toString toStrings int int64 float64 toDecimal empty typeOf kindOf deepCopy mustDeepCopy toJson "
    "toPrettyJson toRawJson mustToJson mustToPrettyJson mustToRawJson toYaml mustToYaml toYamlPretty sortAlpha "
    "html js urlquery quote",
    "n": "add1 add1f ceil floor",
    "nn": "add sub div mod mul addf subf divf mulf max min biggest maxf minf eq ne lt le gt ge",
    "ni": "round",
    "aa": "and or eq default coalesce all any deepEqual print println quote squote cat list tuple dict",
    "ss": "trimAll trimall trimPrefix trimSuffix contains hasPrefix hasSuffix splitList split lt",
    "is": "trunc abbrev repeat wrap indent nindent",
    "iis": "substr abbrevboth",
    "sss": "replace",
    "iss": "wrapWith",
    "ssi": "plural",
    "sis": "splitn",
    "sa": "join required typeIs typeIsLike kindIs",
    "aab": "ternary",
    "i": "until seq",
    "ii": "seq",
    "iii": "untilStep seq",
    "l": "first mustFirst last mustLast rest mustRest initial mustInitial reverse mustReverse uniq mustUniq compact "
    "mustCompact",
    "la": "append push mustAppend mustPush prepend mustPrepend without mustWithout",
    "al": "has mustHas",
    "ll": "concat",
    "li": "index",
    "m": "toToml mustToToml",
    "mk": "get hasKey unset pick omit index",
    "mka": "set",
    "kmm": "pluck",
    "kkam": "dig",
    "mm": "merge mustMerge mergeOverwrite mustMergeOverwrite",
    "rs": "regexMatch mustRegexMatch regexFind mustRegexFind",
    "rsi": "regexFindAll mustRegexFindAll regexSplit mustRegexSplit",
    "rsp": "regexReplaceAll mustRegexReplaceAll regexReplaceAllLiteral mustRegexReplaceAllLiteral",
    "v": "semver",
    "cv": "semverCompare",
    "yd": "date",
    "ydz": "dateInZone date_in_zone",
    "d": "htmlDate unixEpoch",
    "dz": "htmlDateInZone",
    "hd": "dateModify date_modify mustDateModify must_date_modify",
    "h": "duration durationRound",
    "u": "urlParse",
    "faa": "printf printf printf printf",
}

FIXED = Path(__file__).with_suffix(".txt").read_text().splitlines()


def call(random, name, kinds):
    """One call, whose last argument may be piped in. Now and then an argument is of any kind."""
    arguments = [random.choice(SAMPLES["a" if random.random() < 0.03 and kind in "silm" else kind]) for kind in kinds]
    piped = random.random() < 0.3 and arguments[-1] != "nil"
    return f"{arguments[-1]} | {name} {' '.join(arguments[:-1])}" if piped else f"{name} {' '.join(arguments)}"


def calls(random, each):
    """`each` calls of every function, printed with their type and as JSON."""
    named = [(name, kinds) for kinds, names in SIGNATURES.items() for name in names.split()]
    shown = "{{ $r := %s }}{{ $r }} {{ typeOf $r }} {{ toJson $r }}"
    return [shown % call(random, name, kinds) for name, kinds in named for _ in range(each)]


def program(random, depth=0, variables=("$",), in_loop=False):
    """Nested blocks, variables and trimmed white space."""

    def action(text):
        return random.choice(["{{", "{{ ", "{{- "]) + text + random.choice(["}}", " }}", " -}}"])

    def value():
        rooted = random.choice(["l", "m", "words", "rows", "e", "none", "t", "s", "m.b"])
        simple = random.choice([".", f"$.Values.{rooted}", f"$.Values.{rooted}", "0", "2", *variables[1:]])
        simple = "1" if simple == "." and depth == 0 else simple
        return random.choice(
            [simple] * 4 + [f"not {simple}", f"or {simple} $.Values.words", f"{simple} | default list"]
        )

    def inner(*more, loop=in_loop):
        return program(random, depth + 1, (*variables, *more), loop).replace("{{.}}", "{{ kindOf . }}")

    out = []
    for _ in range(random.randint(1, 4)):
        name = f"${random.choice('abc')}"
        match random.randrange(10 if depth < 3 else 5):
            case 0 | 1:
                out.append(random.choice(["x", " ", "\n  ", " y \n", "}}", "{ {"]))
            case 2:
                out.append(action(f"kindOf ({value()})"))
            case 3:
                out.append(action(f"{name} {'=' if name in variables and random.random() < 0.5 else ':='} {value()}"))
                variables = (*variables, name)
            case 4:
                jump = (
                    random.choice(["break", "continue"])
                    if in_loop
                    else f"toJson {random.choice([*variables[1:], '0'])} | len"
                )
                out.append(action(f"if {value()}") + action(jump) + action("end"))
            case 5 | 6:
                word = random.choice(["if", "with"])
                chained = random.choice(["", action("else") + inner(), action(f"else {word} {value()}") + inner()])
                out.append(action(f"{word} {value()}") + inner() + chained + action("end"))
            case _:
                names = random.choice([(), (name,), ("$k", name)])
                over = random.choice(
                    ["$.Values.l", "$.Values.m", "$.Values.rows", "$.Values.none", "list", "until 2", value()]
                )
                head = action(f"range {', '.join(names)}{' := ' if names else ''}{over}")
                out.append(
                    head + inner(*names, loop=True) + random.choice(["", action("else") + inner()]) + action("end")
                )
    return "".join(out)
