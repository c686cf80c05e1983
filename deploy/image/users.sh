#!/bin/sh
# ssh needs its user in /etc/passwd. Argo CD runs a plugin as 999.
set -eu
groupadd --gid 65532 capstan
useradd --uid 65532 --gid 65532 --no-log-init --create-home capstan
useradd --uid 999 --gid 65532 --no-log-init --create-home argocd
