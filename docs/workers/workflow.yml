# A worker on a runner that has git, git-vx, bubblewrap and an agent.
name: vx-worker
on:
  schedule:
    - cron: "*/15 * * * *"
  workflow_dispatch:
permissions:
  contents: write
concurrency: vx-worker
jobs:
  work:
    runs-on: self-hosted
    steps:
      # actions/checkout is not used, since it stores the token where git finds it, and so can a soldier.
      - name: Work
        env:
          REPO_URL: ${{ github.server_url }}/${{ github.repository }}.git
          GITHUB_TOKEN: ${{ secrets.GITHUB_TOKEN }}
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
        run: |
          top=$(mktemp -d "$RUNNER_TEMP/vx.XXXXXX")
          export VEXILLUM_HOME="$top/home"
          mkdir "$VEXILLUM_HOME"
          # In this sandbox a soldier sees no other process, and cannot change the settings of git.
          printf '[sandbox]\nlevel = "strict"\n' >"$VEXILLUM_HOME/config.toml"

          # The token stays in the environment. No soldier, setup or check inherits it or this helper.
          export GIT_CONFIG_COUNT=2
          export GIT_CONFIG_KEY_0=credential.helper GIT_CONFIG_VALUE_0=
          export GIT_CONFIG_KEY_1=credential.helper
          # shellcheck disable=SC2016
          export GIT_CONFIG_VALUE_1='!f() { echo username=x-access-token; echo "password=$GITHUB_TOKEN"; }; f'
          unset ACTIONS_RUNTIME_TOKEN ACTIONS_ID_TOKEN_REQUEST_TOKEN

          git clone -q -c user.name=worker -c user.email=worker@example.com "$REPO_URL" "$top/repo"
          cd "$top/repo"
          exec git-vx work --once
