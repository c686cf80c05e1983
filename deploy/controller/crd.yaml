# Generated from services/lib/spec and clients/controller/src/manifest_set by: CAPSTAN_UPDATE_CRD=1 cargo test -p capstan-controller crd
apiVersion: apiextensions.k8s.io/v1
kind: CustomResourceDefinition
metadata:
  name: manifestsets.capstan.dev
spec:
  group: capstan.dev
  names:
    kind: ManifestSet
    plural: manifestsets
    shortNames:
    - mset
    singular: manifestset
  scope: Namespaced
  versions:
  - additionalPrinterColumns:
    - jsonPath: .status.conditions[?(@.type=="Ready")].status
      name: Ready
      type: string
    - jsonPath: .status.conditions[?(@.type=="Ready")].reason
      name: Reason
      type: string
    - jsonPath: .status.counts.objects
      name: Objects
      type: integer
    - jsonPath: .spec.suspend
      name: Suspended
      type: boolean
    - jsonPath: .status.appliedRevision
      name: Revision
      type: string
    - jsonPath: .metadata.creationTimestamp
      name: Age
      type: date
    - jsonPath: .status.conditions[?(@.type=="Ready")].message
      name: Message
      priority: 1
      type: string
    name: v1alpha1
    schema:
      openAPIV3Schema:
        description: A source that is kept applied, as the set of the same name.
        properties:
          metadata:
            properties:
              name:
                maxLength: 200
                type: string
            type: object
          spec:
            not:
              required:
              - serviceAccountName
              - user
            properties:
              adopt:
                description: Take objects of another set or tool.
                type: boolean
              allowDataLoss:
                description: Delete Namespaces, CRDs, volumes, claims and Clusters.
                type: boolean
              allowMassPrune:
                description: Prune every member, or more than half and more than five.
                type: boolean
              approval:
                default: Automatic
                description: With Manual, a plan waits in the status until the annotation
                  capstan.dev/approve has its id.
                enum:
                - Automatic
                - Manual
                type: string
              createNamespace:
                description: Make the Namespaces that are needed and missing. They
                  are no members, so they are never deleted.
                type: boolean
              deletionPolicy:
                default: Orphan
                description: What happens to the members when the ManifestSet is deleted.
                enum:
                - Orphan
                - Destroy
                type: string
              dependsOn:
                description: The sets that must be ready before this one is applied.
                items:
                  properties:
                    name:
                      description: The name of a ManifestSet, or in a project file
                        of an entry.
                      minLength: 1
                      type: string
                    namespace:
                      description: By default this ManifestSet's.
                      type: string
                  required:
                  - name
                  type: object
                maxItems: 100
                type: array
              forceConflicts:
                description: Take fields that another controller owns.
                type: boolean
              healthChecks:
                description: CEL expressions that replace the built-in health rules
                  for their kinds.
                items:
                  properties:
                    apiVersion:
                      type: string
                    current:
                      type: string
                    failed:
                      type: string
                    inProgress:
                      type: string
                    kind:
                      type: string
                  required:
                  - apiVersion
                  - current
                  type: object
                type: array
              historyLimit:
                description: How many revisions the set's history keeps. At first
                  ten.
                maximum: 100
                minimum: 0
                type: integer
              ignore:
                description: Fields of existing objects to leave alone.
                items:
                  properties:
                    kind:
                      type: string
                    managers:
                      items:
                        type: string
                      type: array
                    name:
                      type: string
                    namespace:
                      type: string
                    paths:
                      items:
                        type: string
                      type: array
                  type: object
                type: array
              interval:
                default: 5m
                description: The longest time between two rounds, from 1s to 168h.
                pattern: ^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$
                type: string
                x-kubernetes-validations:
                - message: must be from 1s to 168h
                  rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
              mode:
                description: How to write the objects that do not ask for a mode.
                enum:
                - ServerSideApply
                - MergePatch
                - StrategicMergePatch
                - AdditiveMergePatch
                - Replace
                - EnsureExists
                type: string
              namespace:
                description: The namespace of objects that name none. An object that
                  names another is an error.
                type: string
              notify:
                description: Who is told how the rounds end.
                items:
                  properties:
                    apiUrl:
                      description: The root of their REST API. By default it follows
                        from the repository's host.
                      type: string
                    channel:
                      description: The Slack channel that a bot's token posts to.
                      type: string
                    events:
                      description: What Slack or a webhook is told of. By default
                        all.
                      items:
                        enum:
                        - Failure
                        - Recovery
                        - AwaitingApproval
                        type: string
                      type: array
                    repository:
                      description: The URL of the repository at GitHub or GitLab.
                        By default that of the source.
                      type: string
                    secretRef:
                      description: Its key address holds the URL of a webhook, and
                        its key token what signs or authorizes.
                      properties:
                        name:
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    type:
                      description: Slack and Webhook get messages. GitHub and GitLab
                        get a status for each commit.
                      enum:
                      - Slack
                      - Webhook
                      - GitHub
                      - GitLab
                      type: string
                  required:
                  - secretRef
                  - type
                  type: object
                maxItems: 10
                type: array
              receiver:
                description: Lets a push start a round.
                properties:
                  secretRef:
                    description: Its key token holds what a push is signed with, or
                      shows. Pushes go to /push/NAMESPACE/NAME of this Secret.
                    properties:
                      name:
                        minLength: 1
                        type: string
                    required:
                    - name
                    type: object
                required:
                - secretRef
                type: object
              recreate:
                description: Replace an object to change an immutable field.
                type: boolean
              rollbackOnFailure:
                description: Put back the last good revision if an apply fails after
                  it has written. It implies wait.
                type: boolean
              selector:
                description: A label selector that narrows the source and pruning.
                type: string
              serviceAccountName:
                description: Act as this ServiceAccount, if the controller has --allow-any-service-account.
                type: string
              source:
                description: Where the manifests come from. Give one of inline, files,
                  url and flux.
                properties:
                  buildAsFlux:
                    description: Build any tree as Flux does.
                    type: boolean
                  chart:
                    description: The release and the values of a source that is a
                      Helm chart.
                    properties:
                      name:
                        description: The chart's name in the repository at url. Leave
                          it out if the source is the chart itself.
                        type: string
                      release:
                        description: The release's name. By default the set's.
                        type: string
                      skipCrds:
                        description: Leave out the files in crds/.
                        type: boolean
                      skipSchema:
                        description: Do not check the values against the chart's schema.
                        type: boolean
                      values:
                        description: What is set over the chart's own values. It wins
                          over valuesFrom.
                        type: object
                        x-kubernetes-preserve-unknown-fields: true
                      valuesFrom:
                        description: Objects of the ManifestSet's namespace that hold
                          values. A later one wins.
                        items:
                          properties:
                            key:
                              description: The key in its data. By default values.yaml.
                              type: string
                            kind:
                              enum:
                              - ConfigMap
                              - Secret
                              type: string
                            name:
                              minLength: 1
                              type: string
                            optional:
                              type: boolean
                            targetPath:
                              description: The one value that the key holds, such
                                as auth.password. Without it, the key holds YAML.
                              type: string
                          required:
                          - kind
                          - name
                          type: object
                        maxItems: 100
                        type: array
                      version:
                        description: A version or a range, in a repository or a registry.
                          By default the newest.
                        type: string
                    type: object
                  credentials:
                    description: What to show to the host of url.
                    properties:
                      secretRef:
                        description: A Secret of the ManifestSet's namespace.
                        properties:
                          key:
                            description: The one key to read. By default all that
                              Flux would.
                            type: string
                          name:
                            minLength: 1
                            type: string
                        required:
                        - name
                        type: object
                      username:
                        description: Makes the value of secretRef.key a password.
                        type: string
                    required:
                    - secretRef
                    type: object
                  decryptionKeys:
                    description: Secrets that hold age identities for SOPS files.
                    items:
                      description: A Secret of the ManifestSet's namespace.
                      properties:
                        key:
                          description: The one key to read. By default all that Flux
                            would.
                          type: string
                        name:
                          minLength: 1
                          type: string
                      required:
                      - name
                      type: object
                    maxItems: 100
                    type: array
                  digest:
                    description: What the download must hash to, as sha256:HEX.
                    type: string
                  enableHelm:
                    description: Render a kustomization's helmCharts.
                    type: boolean
                  files:
                    additionalProperties:
                      type: string
                    description: A tree of files by path, such as a kustomization.
                    minProperties: 1
                    type: object
                  flux:
                    description: A Flux source object, whose artifact is built as
                      Flux builds it.
                    properties:
                      kind:
                        enum:
                        - GitRepository
                        - OCIRepository
                        - Bucket
                        type: string
                      name:
                        minLength: 1
                        type: string
                      namespace:
                        description: By default the ManifestSet's.
                        type: string
                    required:
                    - kind
                    - name
                    type: object
                  inline:
                    description: YAML or JSON documents.
                    minLength: 1
                    type: string
                  lenientVariables:
                    description: A variable that is not defined is empty, and no error,
                      as in kustomize-controller before 1.9.
                    type: boolean
                  overrides:
                    description: Changes to the top kustomization.
                    properties:
                      annotations:
                        additionalProperties:
                          type: string
                        type: object
                      components:
                        description: Directories of kustomize components, relative
                          to path. They come after the kustomization's own.
                        items:
                          type: string
                        type: array
                      images:
                        description: NAME:TAG or NAME=NEW_NAME[:TAG].
                        items:
                          type: string
                        type: array
                      labels:
                        additionalProperties:
                          type: string
                        type: object
                      namePrefix:
                        type: string
                      nameSuffix:
                        type: string
                      namespace:
                        description: Moves every namespaced object there.
                        type: string
                      patches:
                        description: They come after the kustomization's own.
                        items:
                          properties:
                            patch:
                              description: A strategic merge patch or a JSON patch.
                              minLength: 1
                              type: string
                            target:
                              description: The objects to patch, as in a kustomization.
                                A strategic merge patch without one names its object
                                itself.
                              properties:
                                annotationSelector:
                                  type: string
                                group:
                                  type: string
                                kind:
                                  type: string
                                labelSelector:
                                  type: string
                                name:
                                  type: string
                                namespace:
                                  type: string
                                version:
                                  type: string
                              type: object
                          required:
                          - patch
                          type: object
                        type: array
                    type: object
                  path:
                    description: The kustomization or directory or file in the tree.
                    type: string
                  plainHttp:
                    description: Reach an OCI registry without TLS.
                    type: boolean
                  recursive:
                    description: Read the subdirectories of a plain directory too.
                    type: boolean
                  tagRange:
                    description: A range of semantic versions, such as 1.x. The newest
                      tag in it is taken, of the git or OCI repository at url.
                    type: string
                  url:
                    description: A manifest or a tar.gz over HTTP, a git repository
                      in kustomize's notation, or oci://.
                    minLength: 1
                    type: string
                  variables:
                    additionalProperties:
                      type: string
                    description: Values to substitute, as Flux does. They win over
                      variablesFrom.
                    type: object
                  variablesFrom:
                    description: Objects of the ManifestSet's namespace that hold
                      variables. A later one wins.
                    items:
                      properties:
                        kind:
                          enum:
                          - ConfigMap
                          - Secret
                          type: string
                        name:
                          minLength: 1
                          type: string
                        optional:
                          type: boolean
                      required:
                      - kind
                      - name
                      type: object
                    maxItems: 100
                    type: array
                  verify:
                    description: Who must have signed the git commit, OCI artifact
                      or OCI chart at url.
                    properties:
                      allowedSigners:
                        description: Lines as in git's gpg.ssh.allowedSignersFile,
                          or SSH public keys.
                        type: string
                      cosignKeys:
                        description: Public keys in PEM, as in cosign.pub.
                        items:
                          type: string
                        type: array
                      keysFrom:
                        description: 'Secrets that hold more of either: in allowed_signers,
                          and in every key that ends in .pub.'
                        items:
                          description: A Secret of the ManifestSet's namespace.
                          properties:
                            key:
                              description: The one key to read. By default all that
                                Flux would.
                              type: string
                            name:
                              minLength: 1
                              type: string
                          required:
                          - name
                          type: object
                        maxItems: 100
                        type: array
                    type: object
                type: object
                x-kubernetes-validations:
                - message: give one of inline, files, url and flux
                  rule: '[has(self.inline), has(self.files), has(self.url), has(self.flux)].exists_one(it,
                    it)'
              suspend:
                description: Neither apply nor destroy.
                type: boolean
              target:
                description: Cluster API Clusters of the ManifestSet's namespace.
                  Without it, this cluster.
                properties:
                  cluster:
                    description: The name of one Cluster.
                    minLength: 1
                    type: string
                  clusterSelector:
                    description: A label selector, as kubectl's -l.
                    minLength: 1
                    type: string
                  includeUnwell:
                    description: Do not skip those that are progressing or degraded.
                    type: boolean
                  parallel:
                    default: 3
                    description: How many clusters to change at once, after the first.
                    maximum: 64
                    minimum: 1
                    type: integer
                  setNamespace:
                    default: default
                    description: The namespace there of the set's inventory, and of
                      objects that name none.
                    minLength: 1
                    type: string
                type: object
                x-kubernetes-validations:
                - message: give one of cluster and clusterSelector
                  rule: has(self.cluster) != has(self.clusterSelector)
              thorough:
                description: Dry-run every object in every round.
                type: boolean
              timeout:
                default: 5m
                description: How long the build may take, and the apply to one cluster.
                pattern: ^([0-9]{1,6}h)?([0-9]{1,6}m)?([0-9]{1,6}s)?$
                type: string
                x-kubernetes-validations:
                - message: must be from 1s to 168h
                  rule: duration(self) >= duration('1s') && duration(self) <= duration('168h')
              user:
                description: Act as this user, if the controller has --allow-any-user.
                type: string
              wait:
                description: Be ready only once every member is healthy.
                type: boolean
            required:
            - source
            type: object
          status:
            default:
              observedGeneration: -1
            properties:
              appliedRevision:
                description: The last revision that was applied everywhere.
                type: string
              attemptedRevision:
                description: The revision of the last round.
                type: string
              clusters:
                description: How the last round ended in each of the first 500 target
                  clusters.
                items:
                  properties:
                    message:
                      type: string
                    name:
                      type: string
                    outcome:
                      description: Done, Planned, Failed or Skipped.
                      type: string
                  type: object
                type: array
              conditions:
                description: Ready, and Reconciling, Stalled or Suspended while they
                  are true.
                items:
                  properties:
                    lastTransitionTime:
                      format: date-time
                      type: string
                    message:
                      type: string
                    observedGeneration:
                      format: int64
                      type: integer
                    reason:
                      type: string
                    status:
                      enum:
                      - "True"
                      - "False"
                      - Unknown
                      type: string
                    type:
                      type: string
                  required:
                  - status
                  - type
                  type: object
                type: array
                x-kubernetes-list-map-keys:
                - type
                x-kubernetes-list-type: map
              counts:
                description: The objects of the last round, in all clusters together.
                properties:
                  changed:
                    minimum: 0
                    type: integer
                  failed:
                    minimum: 0
                    type: integer
                  objects:
                    minimum: 0
                    type: integer
                  skipped:
                    minimum: 0
                    type: integer
                type: object
              errors:
                description: The first 20 errors of the last round.
                items:
                  properties:
                    cluster:
                      type: string
                    hint:
                      type: string
                    message:
                      type: string
                    reason:
                      type: string
                  type: object
                type: array
              failure:
                description: The last failure, until the set is ready again.
                properties:
                  reason:
                    type: string
                  revision:
                    description: Empty if the source could not be fetched.
                    type: string
                  since:
                    description: When the first of the failures since the set was
                      last ready happened.
                    format: date-time
                    type: string
                type: object
              haltedBy:
                description: The clusters that a change has failed in. They go first,
                  until it succeeds there.
                items:
                  type: string
                type: array
              handledRequest:
                description: The value of the annotation capstan.dev/request when
                  the last round began.
                type: string
              hookFailures:
                description: How many rounds in a row a hook has failed in, for this
                  source. After three there is no other.
                minimum: 0
                type: integer
              lastApprovedPlan:
                description: The id of the last plan that was carried out.
                type: string
              lastApprover:
                description: Who approved it, if the approval named anyone.
                type: string
              observedGeneration:
                format: int64
                type: integer
              offeredPlan:
                description: The id of the plan that was last shown, until it is carried
                  out or withdrawn.
                type: string
              plan:
                description: The plan that waits for approval.
                properties:
                  changes:
                    description: The first 500. Those that destroy something come
                      first.
                    items:
                      properties:
                        action:
                          type: string
                        cluster:
                          type: string
                        diff:
                          type: string
                        effects:
                          description: Machines that are replaced, Pods that restart,
                            and whose fields it overwrites. Cut as `takesWithIt` is.
                          items:
                            type: string
                          type: array
                        object:
                          type: string
                        takesWithIt:
                          description: The other objects and the stored fields that
                            it destroys. Past 20, the last entry counts the rest.
                          items:
                            type: string
                          type: array
                      type: object
                    type: array
                  id:
                    type: string
                  total:
                    description: How many changes there are.
                    minimum: 0
                    type: integer
                  whole:
                    description: If changes or diffs are left out above, all of them,
                      compressed. `capstan ui` shows them.
                    type: string
                type: object
              rolledBack:
                description: The revision that was rolled back. It is not tried again
                  until it changes or a round is asked for.
                properties:
                  cause:
                    description: The first error of the apply that failed.
                    properties:
                      cluster:
                        type: string
                      hint:
                        type: string
                      message:
                        type: string
                      reason:
                        type: string
                    type: object
                  restored:
                    description: Whether the members were all put back.
                    type: boolean
                  revision:
                    type: string
                type: object
              signer:
                description: Who signed it, if the source asks for a signature.
                type: string
              warnings:
                description: The first 20 warnings of the last round.
                items:
                  type: string
                type: array
              withdrawnPlan:
                description: The id of the last plan that ceased to hold before it
                  was carried out. No later plan gets that id.
                type: string
            type: object
        required:
        - spec
        type: object
    served: true
    storage: true
    subresources:
      status: {}
