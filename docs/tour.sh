#!/bin/sh
# Builds git vx and runs its main job in a scratch repository, with no agent, login or network.
# The soldiers are shell scripts. `--harness NAME` gives the first task to a real agent instead.
# Set GIT_VX to the path of a built git-vx to skip the build.
set -eu

harness=
case ${1:-} in
'') ;;
--harness) harness=${2:?--harness needs a name: claude, codex, opencode or pi} ;;
*) echo "usage: $0 [--harness NAME]" >&2 && exit 2 ;;
esac

if [ -z "${GIT_VX:-}" ]; then
    cd "$(dirname "$0")/.."
    cargo build --locked
    GIT_VX=$(cd "${CARGO_TARGET_DIR:-target}" && pwd)/debug/git-vx
fi
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
export PATH="${GIT_VX%/*}:$PATH" VEXILLUM_HOME="$scratch/home" GIT_PAGER=cat

say() { printf '\n# %s\n' "$*"; }
# run EXIT_CODE COMMAND...: shows a command, and ends the tour unless it exits as said.
run() {
    expected=$1 code=0
    shift
    printf '$ %s\n' "$*"
    "$@" 2>&1 || code=$?
    [ "$code" = "$expected" ] || { echo "tour: expected exit code $expected, got $code" >&2 && exit 1; }
}

git init -q -b main "$scratch/shop" && cd "$scratch/shop"
git config user.name Tour && git config user.email tour@example.invalid && git config commit.gpgSign false
mkdir .vexillum
printf '[[check]]\nname = "syntax"\nrun = "for f in *.sh; do sh -n $f || exit; done"\n' >.vexillum/config.toml
echo 'echo open' >shop.sh
git add . && git commit -qm 'Open the shop'

say 'Four soldiers start at once, each in a worktree of its own. They are shell scripts, not agents.'
if [ -n "$harness" ]; then
    say "The exception is the first, which is $harness."
    set -- --harness "$harness"
else
    set -- --run 'echo "echo hello" >greet.sh && git add . && git commit -qm "Add a greeting"'
fi
greet=$(git vx dispatch --title 'Add a greeting' 'Add greet.sh, a shell script that prints hello.' "$@")
prices=$(git vx dispatch 'List the prices' --run 'echo "echo tea 3" >prices.sh && git add . && git commit -qm "List prices"')
claim=$(git vx dispatch 'Fix the till' --run 'echo "delivered: fixed the till, and all tests pass"')
broken=$(git vx dispatch 'Add discounts' --run 'echo "if then" >sale.sh && git add . && git commit -qm "Add discounts"')
git vx wait "$greet" "$prices" "$claim" "$broken" >/dev/null 2>&1 || true

say 'One of them only claimed success. Git shows no commit, so it is not done.'
run 0 git vx

say 'One made a commit that fails the check. It does not land.'
run 3 git vx land "$broken"

say 'The good ones land, checked together on the exact tree that main gets.'
run 0 git vx land "$greet" "$prices"

say 'The others are given up. Nothing is destroyed.'
run 0 git vx strike "$claim" "$broken" --discard

say 'Plain git reads the whole record.'
run 0 git log --oneline refs/vexillum/tasks
run 0 git notes --ref=vexillum show "$claim"
run 0 git log --notes=vexillum-receipts --format='%h %s%n%N' main
