"""Trees of bases, overlays and components that use every field of a kustomization."""

import json

from differential.objects import NAMES, NAMESPACES, Bare, dump, objects, pairs, scalar, several, text, version_of

SPECS = [
    {"path": "metadata/labels", "create": True},
    {"path": "metadata/name"},
    {"kind": "Thing", "path": "spec/template/metadata/labels", "create": True},
    {"kind": "Thing", "path": "spec/extra/value", "create": True},
    {"kind": "Deployment", "path": "spec/template/spec/containers[]/name"},
]
CONFIGURATIONS = [
    {"commonLabels": [SPECS[2]], "templateLabels": [SPECS[2]]},
    {"commonLabels": [{"kind": "Thing", "path": "metadata/labels", "create": True}]},
    {"namespace": [SPECS[3]], "namePrefix": [SPECS[4]]},
    {"replicas": [{"kind": "Thing", "path": "spec/replicas", "create": True}]},
    {
        "nameReference": [
            {"kind": "ConfigMap", "fieldSpecs": [{"kind": "Thing", "path": "spec/template/spec/volumes/configMap"}]}
        ]
    },
    {"varReference": [{"kind": "ConfigMap", "path": "data"}]},
]
KINDS = {"orderFirst": ["Service", "Thing"], "orderLast": ["Namespace"]}
REFERENCE = {"x-kubernetes-object-ref-api-version": "v1", "x-kubernetes-object-ref-kind": "Secret"}
DEFINITIONS = {
    name: {"Schema": {"properties": properties}}
    for name, properties in {
        "v1.Thing": {"apiVersion": {}, "kind": {}, "metadata": {}, "spec": {"$ref": "v1.Spec"}},
        "v1.Spec": {"selector": {"x-kubernetes-label-selector": ""}, "template": {"$ref": "v1.Template"}},
        "v1.Template": {"metadata": {"x-kubernetes-annotation": ""}, "spec": {"$ref": "v1.Pod"}},
        "v1.Pod": {"imagePullSecrets": REFERENCE, "serviceAccountName": {"x-kubernetes-identity": ""}},
    }.items()
}


def schema(rng):
    keyed = {"type": "array", "x-kubernetes-patch-strategy": "merge", "x-kubernetes-patch-merge-key": "name"}
    own = {"properties": {"spec": {"properties": {"containers": keyed}}}}
    template = rng.choice([own, {"$ref": "#/definitions/io.k8s.api.core.v1.PodTemplateSpec"}])
    kind = {"group": "example.com", "version": "v1", "kind": "Thing"}
    thing = {"properties": {"spec": {"properties": {"template": template}}}, "x-kubernetes-group-version-kind": [kind]}
    paths = rng.choice([{}, {"/apis/example.com/v1/things": {"get": {"x-kubernetes-group-version-kind": kind}}}])
    return json.dumps({"definitions": {"Thing": thing}, "paths": paths})


def places(node, path=()):
    """Every path in a tree, with what is there."""
    children = node.items() if isinstance(node, dict) else enumerate(node) if isinstance(node, list) else []
    for key, child in children:
        yield (*path, key), child
        yield from places(child, (*path, key))


def body_places(obj):
    # A copy of all annotations takes kustomize's own with it, which Capstan does not have.
    apart = [
        ("apiVersion",),
        ("kind",),
        ("metadata",),
        *(("metadata", key) for key in ("name", "namespace", "annotations")),
    ]
    return [place for place in places(obj) if place[0] not in apart] or [(("metadata", "name"), "")]


class Writer:
    """Writes one kustomization over the objects that it has been given."""

    def __init__(self, rng, files, folder, known):
        self.rng, self.files, self.folder, self.known = rng, files, folder, known

    def maybe(self, chance=0.3, **fields):
        return {key: value for key, value in fields.items() if self.rng.random() < chance}

    def file(self, content):
        name = f"file{len(self.files)}.yaml"
        self.files[f"{self.folder}/{name}"] = content
        return name

    def selector(self, obj):
        exact = {"kind": obj["kind"]} | self.maybe(0.6, name=obj["metadata"]["name"])
        loose = (
            {"name": ".*b.*|app"},
            {"labelSelector": "app"},
            {"annotationSelector": "tier!=a"},
            {"namespace": "default"},
        )
        return exact | (self.rng.choice(loose) if self.rng.random() < 0.2 else {})

    def merge_patch(self, obj):
        rng = self.rng
        identity = {key: value for key, value in obj["metadata"].items() if key in ("name", "namespace")}
        patch = version_of(rng, obj["apiVersion"], obj["kind"], identity)
        for path, node in [((), patch), *body_places(patch)]:
            directive = {"$patch": rng.choice(["delete", "replace", "replace", "merge"])}
            if rng.random() < 0.04 and isinstance(node, dict) and node:
                node.update(directive if rng.random() < 0.7 or not path else {rng.choice(list(node)): None})
            elif rng.random() < 0.04 and isinstance(node, list):
                node.append(directive)
        return dump(rng, patch)

    def json_patch(self, obj):
        rng = self.rng

        def pointer():
            path = rng.choice([*[path for path, _ in body_places(obj)], ("metadata", "annotations", "x"), ("extra",)])
            last = rng.choice([path[-1], "-", -1]) if isinstance(path[-1], int) else path[-1]
            return "".join("/" + str(key).replace("/", "~1") for key in (*path[:-1], last))

        def operation():
            op = rng.choice(["add", "add", "replace", "replace", "remove", "copy", "move"])
            source = {"from": pointer(), "path": "/extra"} if op in ("copy", "move") else {"path": pointer()}
            return {"op": op, "value": rng.choice([scalar(rng), scalar(rng), {"name": "web"}, None])} | source

        operations = several(rng, operation, 2)
        return json.dumps(operations) if rng.random() < 0.3 else dump(rng, operations)

    def text_or_path(self, patch):
        return {"patch": patch} if self.rng.random() < 0.5 else {"path": self.file(patch)}

    def patch(self):
        obj = self.rng.choice(self.known)
        if self.rng.random() < 0.35:
            return self.text_or_path(self.json_patch(obj)) | {"target": self.selector(obj)}
        if self.rng.random() < 0.5:
            return self.text_or_path(self.merge_patch(obj))
        renamed = obj | {"metadata": {"name": "other"}}
        options = self.maybe(0.2, options={"allowNameChange": True})
        return self.text_or_path(self.merge_patch(renamed)) | {"target": self.selector(obj)} | options

    def old_json_patch(self):
        obj = self.rng.choice(self.known)
        return self.text_or_path(self.json_patch(obj)) | {
            "target": {"kind": obj["kind"], "name": obj["metadata"]["name"]}
        }

    def field_path(self, obj, writing):
        path, steps, node = self.rng.choice(body_places(obj))[0], [], obj
        for key in path:
            node = node[key]
            if isinstance(key, int) and isinstance(node, dict) and node.get("name") in NAMES:
                key = self.rng.choice([key, f"[name={node['name']}]", "*" if writing else key])
            steps.append(f"[{key}]" if "." in str(key) else str(key))
        return ".".join(steps) + (".a.b" if writing and steps[-1] == "config" else "")

    def replacement(self):
        rng = self.rng
        source, target = rng.choice(self.known), rng.choice(self.known)
        options = {"delimiter": rng.choice(":/"), "index": rng.choice([0, 0, 1, -1])}
        origin = {"kind": source["kind"], "name": source["metadata"]["name"]}
        origin |= self.maybe(0.5, fieldPath=self.field_path(source, False)) | self.maybe(0.1, options=options)
        made = {
            "fieldPaths": [rng.choice(["metadata.annotations.x", "spec.l.[name=n].v", "spec.l.0"])],
            "options": {"create": True},
        }
        found = {"fieldPaths": [self.field_path(target, True)]} | self.maybe(0.2, options=options)
        targets = [
            {"select": self.selector(target)}
            | rng.choice([made, found, found])
            | self.maybe(0.1, reject=[{"name": "db"}])
        ]
        rule = rng.choice([{"source": origin}] * 5 + [{"sourceValue": text(rng)}]) | {"targets": targets}
        return rule if rng.random() < 0.8 else {"path": self.file(dump(rng, rng.choice([rule, [rule]])))}

    def generator(self, kind):
        rng = self.rng
        there = [obj["metadata"] for obj in self.known if obj["kind"] == kind]
        identity = {
            key: value for key, value in rng.choice(there or [{"name": rng.choice(NAMES)}]).items() if "name" in key
        }
        if not there:
            self.known.append({"apiVersion": "v1", "kind": kind, "metadata": identity})
        content = rng.choice([b"\xff\x00" * 40, "a <b>\n\tc \n", "x" * 52, "x" * 53, "\ufeffé\r\n"])
        return (identity | self.maybe(bool(there), behavior=rng.choice(["merge", "replace"]))) | self.maybe(
            0.4,
            literals=[f"{key}={rng.choice([value, repr(value)])}" for key, value in pairs(rng).items()],
            files=[rng.choice(["", "key="]) + self.file(content)],
            envs=[self.file("# note\n A=1 \r\nB\nC='x=y'\n\n")],
            options=self.generator_options(),
        )

    def generator_options(self):
        return self.maybe(
            labels=pairs(self.rng), annotations=pairs(self.rng), disableNameSuffixHash=True, immutable=True
        )

    def label(self):
        return {"pairs": pairs(self.rng)} | self.maybe(includeSelectors=True, includeTemplates=True, fields=SPECS[2:3])

    def generator_plugin(self):
        kind = self.rng.choice(["ConfigMap", "Secret"])
        head = {"apiVersion": "builtin", "kind": f"{kind}Generator", "metadata": {"name": "x"}}
        config = dump(self.rng, head | self.generator(kind))
        return self.rng.choice([config, self.file(config)])

    def image(self):
        name = self.rng.choice(["nginx", "reg.io:5000/team/app", "app", ".*app", "nginx:1.2", "${X}"])
        return {"name": name} | self.maybe(0.4, newName="app", newTag="2", digest="sha256:123", tagSuffix="-x")

    def plugin(self):
        rng = self.rng
        subjects = rng.choice(["none", "allServiceAccounts", "defaultOnly"])
        kind, settings = rng.choice(
            [
                ("LabelTransformer", {"labels": pairs(rng, scalar), "fieldSpecs": SPECS[0:3:2]}),
                ("AnnotationsTransformer", {"annotations": pairs(rng), "fieldSpecs": [SPECS[3]]}),
                (
                    "PrefixSuffixTransformer",
                    {"prefix": "p-", "suffix": rng.choice(["", 1]), "fieldSpecs": SPECS[1:5:3]},
                ),
                ("NamespaceTransformer", {"unsetOnly": rng.random() < 0.5, "setRoleBindingSubjects": subjects}),
                ("ImageTagTransformer", {"imageTag": self.image()}),
                ("PatchTransformer", self.patch()),
                (
                    "ValueAddTransformer",
                    {"targets": [{"fieldPath": "spec/dir", "filePathPosition": rng.randint(0, 2)}]},
                ),
            ]
        )
        config = dump(
            rng, {"apiVersion": "builtin", "kind": kind, "metadata": {"name": "x", "namespace": "b"}} | settings
        )
        return rng.choice([config, self.file(config)])

    def var(self):
        obj = self.rng.choice(self.known)
        reference = {"apiVersion": obj["apiVersion"], "kind": obj["kind"], "name": obj["metadata"]["name"]}
        return {"name": "VAR", "objref": reference} | self.maybe(
            0.5, fieldref={"fieldPath": self.field_path(obj, False)}
        )

    def replicas(self):
        scaled = [obj for obj in self.known if obj["kind"] in ("Deployment", "StatefulSet")]
        return [{"name": obj["metadata"]["name"], "count": 3} for obj in scaled[:1]]

    def write(self, fields):
        rng = self.rng
        makers = [
            (0.3, "configMapGenerator", lambda: [self.generator("ConfigMap")]),
            (0.2, "secretGenerator", lambda: [self.generator("Secret")]),
            (0.1, "generatorOptions", self.generator_options),
            (0.25, "namespace", lambda: rng.choice(NAMESPACES)),
            (0.3, "namePrefix", lambda: rng.choice(["a-", "b-"])),
            (0.2, "nameSuffix", lambda: rng.choice(["-x", "-y"])),
            (0.2, "commonLabels", lambda: pairs(rng)),
            (0.2, "labels", lambda: several(rng, self.label, 2)),
            (0.15, "commonAnnotations", lambda: pairs(rng)),
            (0.2, rng.choice(["images", "imageTags"]), lambda: several(rng, self.image)),
            (0.1, "replicas", self.replicas),
            (0.35, "patches", lambda: several(rng, self.patch, 2)),
            (
                0.12,
                "patchesStrategicMerge",
                lambda: [*self.text_or_path(self.merge_patch(rng.choice(self.known))).values()],
            ),
            (0.06, "patchesJson6902", lambda: [self.old_json_patch()]),
            (0.15, "replacements", lambda: [self.replacement()]),
            (0.06, "vars", lambda: [self.var()]),
            (0.1, "transformers", lambda: [self.plugin()]),
            (0.1, "configurations", lambda: [self.file(dump(rng, rng.choice(CONFIGURATIONS)))]),
            (0.05, "generators", lambda: [self.generator_plugin()]),
            (0.05, "crds", lambda: [self.file(json.dumps(DEFINITIONS))]),
            (0.03, "openapi", lambda: {"path": self.file(schema(rng))}),
            (
                0.05,
                "sortOptions",
                lambda: {"order": rng.choice(["fifo", "legacy"])} | self.maybe(legacySortOptions=KINDS),
            ),
            (
                0.08,
                "buildMetadata",
                lambda: rng.sample(["originAnnotations", "transformerAnnotations", "managedByLabel"], 2),
            ),
            (0.01, "NAMEPREFIX", lambda: Bare(rng.choice(["c-", "yes"]))),
        ]
        fields = {key: make() for chance, key, make in makers if rng.random() < chance} | fields
        self.files[f"{self.folder}/kustomization.yaml"] = dump(rng, fields)
        return self.known


def base(rng, files, folder):
    writer = Writer(rng, files, folder, objects(rng))
    wrapped = [{"apiVersion": "v1", "kind": rng.choice(["List", "ThingList"]), "items": writer.known}]
    return writer.write({"resources": [writer.file(dump(rng, *(wrapped if rng.random() < 0.1 else writer.known)))]})


def kustomizations(rng):
    """A base alone, under an overlay and perhaps a component, or under several overlays that are then joined."""
    files, shape = {}, rng.random()
    if shape < 0.3:
        base(rng, files, ".")
        return files
    known, fields = base(rng, files, "base"), {"resources": ["base"]}
    if shape > 0.7:
        for name in (overlays := ["one", "two", "three"][: rng.randint(2, 3)]):
            apart = rng.choice(
                [{"namePrefix": f"{name}-"}, {"nameSuffix": f"-{name}"}, {"namePrefix": name, "namespace": name}]
            )
            Writer(rng, files, name, list(known)).write({"resources": ["../base"]} | apart)
        fields = {"resources": overlays}
    elif shape > 0.55:
        Writer(rng, files, "part", list(known)).write({"kind": "Component", "resources": []})
        fields["components"] = ["part"]
    writer = Writer(rng, files, ".", known)
    if rng.random() < 0.3:
        fields["resources"].append(writer.file(dump(rng, *objects(rng))))
    writer.write(fields)
    return files
