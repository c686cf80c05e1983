# Comments on each pull request with what it will do to the clusters. Save this as .github/workflows/capstan-diff.yaml.
name: capstan-diff

# Not pull_request_target, which would give a fork's pull request a token that can write.
on: pull_request

permissions: {}

env:
  ENTRY: .

concurrency:
  group: capstan-diff-${{ github.ref }}
  cancel-in-progress: true

jobs:
  # It reads a stranger's files, so it has no secret, and its token is gone before it does.
  diff:
    runs-on: ubuntu-latest
    container:
      image: ${{ vars.CAPSTAN_IMAGE }}
      options: --user root
    permissions:
      contents: read
    steps:
      # The commit is the merge as it would be, so its first parent is the base.
      - uses: actions/checkout@v5
        with:
          fetch-depth: 2
          persist-credentials: false
      - name: Diff
        # Exit status 1 means that there are changes. The checkout may have a link by the name of any file.
        run: |
          git config --global --add safe.directory "$PWD"
          rm -rf capstan-diff.md
          status=0
          capstan diff "$ENTRY" --base HEAD^1 --head HEAD -o markdown > capstan-diff.md || status=$?
          cat capstan-diff.md >> "$GITHUB_STEP_SUMMARY"
          [ "$status" -le 1 ]
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: diff
          path: capstan-diff.md
          overwrite: true

  comment:
    needs: diff
    # A fork is given no token that could comment. Its diff is in the summary of the run.
    if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
    runs-on: ubuntu-latest
    permissions:
      pull-requests: write
    steps:
      - uses: actions/download-artifact@v5
        with:
          name: diff
      - env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
          NUMBER: ${{ github.event.number }}
        run: |
          [ -s capstan-diff.md ] || echo "The diff failed. Its log says why." > capstan-diff.md
          export MARK='<!-- capstan diff -->'
          { echo "$MARK"; cat capstan-diff.md; } > body.md
          id=$(gh api --paginate "repos/$GH_REPO/issues/$NUMBER/comments" |
            jq -rs 'add | map(select(.user.type == "Bot" and (.body | startswith(env.MARK))))[0].id // ""')
          if [ -n "$id" ]; then
            gh api --silent --method PATCH "repos/$GH_REPO/issues/comments/$id" --field body=@body.md
          else
            gh api --silent --method POST "repos/$GH_REPO/issues/$NUMBER/comments" --field body=@body.md
          fi
