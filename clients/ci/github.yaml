# Plans each pull request, and applies that plan when it is merged. Save this as .github/workflows/capstan.yaml.
name: capstan

on:
  pull_request:
    branches: [main]
  push:
    branches: [main]

permissions: {}

env:
  SOURCE: manifests/prod
  SET: shop/web
  GH_REPO: ${{ github.repository }}

# A newer push ends a plan, and never an apply.
concurrency:
  group: capstan-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  plan:
    # A fork is given no secrets.
    if: github.event.pull_request.head.repo.full_name == github.repository
    runs-on: ubuntu-latest
    container:
      image: ${{ vars.CAPSTAN_IMAGE }}
      options: --user root
    permissions:
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - name: Plan
        env:
          CREDENTIALS: ${{ secrets.PLAN_KUBECONFIG }}
        # Exit status 1 means that there are changes.
        run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          printenv CREDENTIALS > "$KUBECONFIG"
          capstan plan "$SOURCE" --set "$SET" --read-only --save plan.json -o markdown > plan.md || [ $? -eq 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: plan
          path: |
            plan.json
            plan.md
          overwrite: true

  comment:
    needs: plan
    if: ${{ !cancelled() && needs.plan.result != 'skipped' }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: plan
      - env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
        run: |
          [ -s plan.md ] || echo "The plan failed. Its log says why." > plan.md
          gh pr comment "$NUMBER" --body-file plan.md --edit-last --create-if-none

  approved:
    if: github.event_name == 'push'
    runs-on: ubuntu-latest
    permissions:
      actions: read
      contents: read
      pull-requests: read
    outputs:
      run: ${{ steps.find.outputs.run }}
    steps:
      - name: Find the plan of the pull request's last commit
        id: find
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          head=$(gh api "repos/$GH_REPO/commits/$GITHUB_SHA/pulls" --jq 'map(select(.merged_at))[0].head.sha // ""')
          run=$(gh run list --workflow capstan.yaml --event pull_request --status success \
            --commit "${head:?this commit came from no pull request}" --json databaseId --jq '.[0].databaseId // ""')
          echo "run=${run:?the pull request has no plan}" >> "$GITHUB_OUTPUT"

  apply:
    needs: approved
    runs-on: ubuntu-latest
    environment: production
    container:
      image: ${{ vars.CAPSTAN_IMAGE }}
      options: --user root
    permissions:
      actions: read
      contents: read
    steps:
      - uses: actions/checkout@v5
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v5
        with:
          name: plan
          path: approved
          run-id: ${{ needs.approved.outputs.run }}
          github-token: ${{ github.token }}
      - name: Apply
        env:
          CREDENTIALS: ${{ secrets.APPLY_KUBECONFIG }}
        run: |
          export KUBECONFIG="$RUNNER_TEMP/kubeconfig"
          printenv CREDENTIALS > "$KUBECONFIG"
          capstan apply "$SOURCE" --set "$SET" --plan approved/plan.json --wait
