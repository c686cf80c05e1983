# Plans each merge request, and applies that plan when it is merged. Save this as .gitlab-ci.yml.
workflow:
  rules:
    - if: $CI_MERGE_REQUEST_TARGET_BRANCH_NAME == $CI_DEFAULT_BRANCH
    - if: $CI_COMMIT_BRANCH == $CI_DEFAULT_BRANCH

variables:
  SOURCE: manifests/prod
  SET: shop/web

.capstan:
  image:
    name: $CAPSTAN_IMAGE
    entrypoint: [""]

.api:
  image: alpine:3.22
  variables:
    GIT_STRATEGY: none
  before_script:
    - apk add --no-cache curl jq
    - |
      api() {
        path=$1 && shift
        curl --fail --silent --show-error --location --header "Authorization: Bearer $GITLAB_TOKEN" "$@" \
          "$CI_API_V4_URL/projects/$CI_PROJECT_ID/$path"
      }

plan:
  extends: .capstan
  rules:
    - if: $CI_MERGE_REQUEST_IID
  script:
    - export KUBECONFIG="$PLAN_KUBECONFIG"
    # Exit status 1 means that there are changes.
    - capstan plan "$SOURCE" --set "$SET" --read-only --save plan.json -o markdown > plan.md || [ $? -eq 1 ]
  artifacts:
    when: always
    paths: [plan.json, plan.md]

comment:
  extends: .api
  needs: [plan]
  rules:
    - if: $CI_MERGE_REQUEST_IID
      when: always
  script:
    - test -s plan.md || echo "The plan failed. Its log says why." > plan.md
    - api "merge_requests/$CI_MERGE_REQUEST_IID/notes" --data-urlencode body@plan.md --output /dev/null

approved:
  extends: .api
  rules:
    - if: $CI_COMMIT_BRANCH
  script:
    - request=$(api "repository/commits/$CI_COMMIT_SHA/merge_requests" | jq -e 'map(select(.state == "merged"))[0].iid')
    - pipeline=$(api "merge_requests/$request/pipelines" | jq -e 'map(select(.ref | startswith("refs/merge-requests/")))[0].id')
    - job=$(api "pipelines/$pipeline/jobs" | jq -e 'map(select(.name == "plan" and .status == "success"))[0].id')
    - api "jobs/$job/artifacts/plan.json" --create-dirs --output approved/plan.json
  artifacts:
    paths: [approved/plan.json]

apply:
  extends: .capstan
  needs: [approved]
  rules:
    - if: $CI_COMMIT_BRANCH
  environment: production
  resource_group: production
  script:
    - export KUBECONFIG="$APPLY_KUBECONFIG"
    - capstan apply "$SOURCE" --set "$SET" --plan approved/plan.json --wait
