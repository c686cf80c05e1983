apiVersion: argoproj.io/v1alpha1
kind: ConfigManagementPlugin
metadata:
  name: capstan
spec:
  generate:
    # Add kustomize's flags here, such as --enable-helm. An application cannot set them.
    command: [capstan, argocd, generate]
  # Takes every application that has a kustomization and names no tool. Remove it to take only those that name capstan.
  discover:
    find:
      command: [capstan, argocd, discover]
  # Remote bases are fetched with the credentials of the application's repository, as by Argo CD's own kustomize.
  provideGitCreds: true
  parameters:
    static:
      - name: images
        title: Images
        tooltip: NAME:TAG, NAME@DIGEST or NAME=NEW_NAME:TAG
        collectionType: array
      - name: name-prefix
        title: Name prefix
      - name: name-suffix
        title: Name suffix
      - name: namespace
        title: Namespace
        tooltip: Moves every namespaced object
      - name: labels
        title: Labels
        tooltip: For every object and pod template; selectors stay as they are
        collectionType: map
      - name: annotations
        title: Annotations
        collectionType: map
      - name: variables
        title: Variables
        tooltip: Substituted in the built objects, as Flux does
        collectionType: map
      - name: lenient-variables
        title: Take undefined variables for empty
        itemType: boolean
      - name: recursive
        title: Read subdirectories
        itemType: boolean
      - name: flux
        title: Build as Flux does
        itemType: boolean
