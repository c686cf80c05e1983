# Comments on each merge request with what it will do to the clusters. Save this as .gitlab-ci.yml, or include it.
variables:
  ENTRY: .

diff:
  image:
    name: $CAPSTAN_IMAGE
    entrypoint: [""]
  rules:
    - if: $CI_MERGE_REQUEST_IID
  variables:
    GIT_DEPTH: "0"
  script:
    - git config --global --add safe.directory "$PWD"
    # The checkout may have a link by the name of any file.
    - rm -rf capstan-diff.md
    # Exit status 1 means that there are changes.
    - >
      capstan diff "$ENTRY" --base "$CI_MERGE_REQUEST_DIFF_BASE_SHA" --head "${CI_MERGE_REQUEST_SOURCE_BRANCH_SHA:-HEAD}"
      -o markdown > capstan-diff.md || [ $? -eq 1 ]
  artifacts:
    when: always
    expose_as: diff
    paths: [capstan-diff.md]

diff-comment:
  image: alpine:3.22
  needs: [diff]
  rules:
    # A fork is given no token. Its diff is an artifact of the merge request.
    - if: $CI_MERGE_REQUEST_IID && $CI_MERGE_REQUEST_SOURCE_PROJECT_ID == $CI_MERGE_REQUEST_PROJECT_ID
      when: always
  # Limit the variable GITLAB_TOKEN to this environment, so that no other job has it.
  environment:
    name: comments
    action: access
  variables:
    GIT_STRATEGY: none
  before_script:
    - apk add --no-cache curl jq
  script:
    - |
      api() {
        path=$1 && shift
        curl --fail --silent --show-error --header "Authorization: Bearer $GITLAB_TOKEN" "$@" "$CI_API_V4_URL/$path"
      }
      [ -s capstan-diff.md ] || echo "The diff failed. Its log says why." > capstan-diff.md
      export MARK='<!-- capstan diff -->'
      { echo "$MARK"; cat capstan-diff.md; } > body.md
      notes="projects/$CI_MERGE_REQUEST_PROJECT_ID/merge_requests/$CI_MERGE_REQUEST_IID/notes"
      me=$(api user | jq -e .id)
      id=$(api "$notes?sort=asc&per_page=100" |
        jq -r --argjson me "$me" 'map(select(.author.id == $me and (.body | startswith(env.MARK))))[0].id // ""')
      if [ -n "$id" ]; then
        api "$notes/$id" --request PUT --data-urlencode body@body.md --output /dev/null
      else
        api "$notes" --data-urlencode body@body.md --output /dev/null
      fi
