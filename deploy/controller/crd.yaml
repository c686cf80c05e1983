apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: manifestsets.capstan.dev
spec:
  group: capstan.dev
  scope: Namespaced
  names:
    kind: ManifestSet
    plural: manifestsets
    singular: manifestset
    shortNames: [mset]
  versions:
    - name: v1alpha1
      served: true
      storage: true
      subresources:
        status: {}
      additionalPrinterColumns:
        - {name: Ready, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].status'}
        - {name: Reason, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].reason'}
        - {name: Objects, type: integer, jsonPath: .status.counts.objects}
        - {name: Suspended, type: boolean, jsonPath: .spec.suspend}
        - {name: Age, type: date, jsonPath: .metadata.creationTimestamp}
        - {name: Message, type: string, jsonPath: '.status.conditions[?(@.type=="Ready")].message', priority: 1}
      schema:
        openAPIV3Schema:
          description: A source that is kept applied, as the set of the same name.
          type: object
          required: [spec]
          properties:
            apiVersion: {type: string}
            kind: {type: string}
            metadata:
              type: object
              properties:
                name: {type: string, maxLength: 200}
            spec:
              type: object
              required: [source]
              not: {required: [serviceAccountName, user]}
              properties:
                source:
                  description: Where the manifests come from. Give one of inline, files, url and flux.
                  type: object
                  x-kubernetes-validations:
                    - rule: "[has(self.inline), has(self.files), has(self.url), has(self.flux)].exists_one(it, it)"
                      message: give one of inline, files, url and flux
                  properties:
                    inline: {type: string, minLength: 1, description: YAML or JSON documents.}
                    files:
                      description: A tree of files by path, such as a kustomization.
                      type: object
                      minProperties: 1
                      additionalProperties: {type: string}
                    url:
                      description: A manifest or a tar.gz over HTTP, a git repository in kustomize's notation, or oci://.
                      type: string
                      minLength: 1
                    flux:
                      description: A Flux source object, whose artifact is built as Flux builds it.
                      type: object
                      required: [kind, name]
                      properties:
                        kind: {type: string, enum: [GitRepository, OCIRepository, Bucket]}
                        name: {type: string, minLength: 1}
                        namespace: {type: string, description: By default the ManifestSet's.}
                    path: {type: string, description: The kustomization or directory or file in the tree.}
                    digest: {type: string, description: "What the download must hash to, as sha256:HEX."}
                    plainHttp: {type: boolean, description: Reach an OCI registry without TLS.}
                    credentials:
                      description: What to show to the host of url.
                      type: object
                      required: [secretRef]
                      properties:
                        username: {type: string, description: Makes the value of secretRef.key a password.}
                        secretRef: &secret-key
                          description: A Secret of the ManifestSet's namespace.
                          type: object
                          required: [name]
                          properties:
                            name: {type: string, minLength: 1}
                            key: {type: string, description: The one key to read. By default all that Flux would.}
                    recursive: {type: boolean, description: Read the subdirectories of a plain directory too.}
                    buildAsFlux: {type: boolean, description: Build any tree as Flux does.}
                    enableHelm: {type: boolean, description: "Render helmCharts, if the controller has --helm-command."}
                    overrides:
                      description: Changes to the top kustomization.
                      type: object
                      properties:
                        namespace: {type: string, description: Moves every namespaced object there.}
                        namePrefix: {type: string}
                        nameSuffix: {type: string}
                        images: {type: array, items: {type: string}, description: "NAME:TAG or NAME=NEW_NAME[:TAG]."}
                        labels: {type: object, additionalProperties: {type: string}}
                        annotations: {type: object, additionalProperties: {type: string}}
                    variables:
                      description: Values to substitute, as Flux does. They win over variablesFrom.
                      type: object
                      additionalProperties: {type: string}
                    variablesFrom:
                      description: Objects of the ManifestSet's namespace that hold variables. A later one wins.
                      type: array
                      maxItems: 100
                      items:
                        type: object
                        required: [kind, name]
                        properties:
                          kind: {type: string, enum: [ConfigMap, Secret]}
                          name: {type: string, minLength: 1}
                          optional: {type: boolean}
                    decryptionKeys:
                      description: Secrets that hold age identities for SOPS files.
                      type: array
                      maxItems: 100
                      items: *secret-key
                target:
                  description: Cluster API Clusters of the ManifestSet's namespace. Without it, this cluster.
                  type: object
                  x-kubernetes-validations:
                    - rule: has(self.cluster) != has(self.clusterSelector)
                      message: give one of cluster and clusterSelector
                  properties:
                    cluster: {type: string, minLength: 1, description: The name of one Cluster.}
                    clusterSelector: {type: string, minLength: 1, description: "A label selector, as kubectl's -l."}
                    parallel:
                      description: How many clusters to change at once, after the first.
                      type: integer
                      default: 3
                      minimum: 1
                      maximum: 64
                    includeUnwell: {type: boolean, description: Do not skip those that are progressing or degraded.}
                    setNamespace:
                      description: The namespace there of the set's inventory, and of objects that name none.
                      type: string
                      default: default
                      minLength: 1
                interval: &duration
                  description: The longest time between two rounds, from 1s to 168h.
                  type: string
                  default: 5m
                  pattern: ^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$
                  x-kubernetes-validations:
                    - rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
                      message: must be from 1s to 168h
                timeout:
                  <<: *duration
                  description: How long the build may take, and the apply to one cluster.
                suspend: {type: boolean, description: Neither apply nor destroy.}
                approval:
                  description: With Manual, a plan waits in the status until the annotation capstan.dev/approve has its id.
                  type: string
                  enum: [Automatic, Manual]
                  default: Automatic
                deletionPolicy:
                  description: What happens to the members when the ManifestSet is deleted.
                  type: string
                  enum: [Orphan, Destroy]
                  default: Orphan
                serviceAccountName:
                  description: Act as this ServiceAccount, if the controller has --allow-any-service-account.
                  type: string
                user: {type: string, description: "Act as this user, if the controller has --allow-any-user."}
                wait: {type: boolean, description: Be ready only once every member is healthy.}
                healthChecks:
                  description: CEL expressions that replace the built-in health rules for their kinds.
                  type: array
                  items:
                    type: object
                    required: [apiVersion, kind, current]
                    properties:
                      apiVersion: {type: string}
                      kind: {type: string}
                      inProgress: {type: string}
                      failed: {type: string}
                      current: {type: string}
                namespace:
                  description: The namespace of objects that name none. An object that names another is an error.
                  type: string
                selector: {type: string, description: A label selector that narrows the source and pruning.}
                forceConflicts: {type: boolean, description: Take fields that another controller owns.}
                adopt: {type: boolean, description: Take objects of another set or tool.}
                recreate: {type: boolean, description: Replace an object to change an immutable field.}
                allowMassPrune: {type: boolean, description: "Prune every member, or more than half and more than five."}
                allowDataLoss: {type: boolean, description: "Delete Namespaces, CRDs, volumes, claims and Clusters."}
                thorough: {type: boolean, description: Dry-run every object in every round.}
                mode:
                  description: How to write the objects that do not ask for a mode.
                  type: string
                  enum: [ServerSideApply, MergePatch, StrategicMergePatch, AdditiveMergePatch, Replace, EnsureExists]
                ignore:
                  description: Fields of existing objects to leave alone.
                  type: array
                  items:
                    type: object
                    properties:
                      kind: {type: string}
                      namespace: {type: string}
                      name: {type: string}
                      paths: {type: array, items: {type: string}}
                      managers: {type: array, items: {type: string}}
            status:
              type: object
              # So that kstatus does not take a ManifestSet that no controller has seen for current.
              default: {observedGeneration: -1}
              properties:
                observedGeneration: {type: integer, format: int64}
                conditions:
                  description: Ready, and Reconciling, Stalled or Suspended while they are true.
                  type: array
                  x-kubernetes-list-type: map
                  x-kubernetes-list-map-keys: [type]
                  items:
                    type: object
                    required: [type, status]
                    properties:
                      type: {type: string}
                      status: {type: string, enum: ["True", "False", Unknown]}
                      reason: {type: string}
                      message: {type: string}
                      observedGeneration: {type: integer, format: int64}
                      lastTransitionTime: {type: string, format: date-time}
                appliedRevision: {type: string, description: The last revision that was applied everywhere.}
                attemptedRevision: {type: string, description: The revision of the last round.}
                counts:
                  description: The objects of the last round, in all clusters together.
                  type: object
                  properties:
                    objects: {type: integer}
                    changed: {type: integer}
                    failed: {type: integer}
                    skipped: {type: integer}
                errors:
                  description: The first 20 errors of the last round.
                  type: array
                  items:
                    type: object
                    properties:
                      cluster: {type: string}
                      reason: {type: string}
                      message: {type: string}
                      hint: {type: string}
                warnings: {type: array, items: {type: string}, description: The first 20 warnings of the last round.}
                clusters:
                  description: How the last round ended in each of the first 500 target clusters.
                  type: array
                  items:
                    type: object
                    properties:
                      name: {type: string}
                      outcome: {type: string, description: "Done, Planned, Failed or Skipped."}
                      message: {type: string}
                haltedBy:
                  description: The clusters that a change has failed in. They go first, until it succeeds there.
                  type: array
                  items: {type: string}
                plan:
                  description: The plan that waits for approval.
                  type: object
                  properties:
                    id: {type: string}
                    total: {type: integer, description: How many changes there are.}
                    changes:
                      description: The first 500.
                      type: array
                      items:
                        type: object
                        properties:
                          cluster: {type: string}
                          object: {type: string}
                          action: {type: string}
                          diff: {type: string}
                lastApprovedPlan: {type: string, description: The id of the last plan that was carried out.}
