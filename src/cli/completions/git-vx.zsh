#compdef git-vx
#description run coding agents side by side
# Zsh's completion for git calls _git-vx for `git vx`.
_git-vx() {
    local line
    local -a found
    for line in ${(f)"$(git-vx __complete -- "${(@)words[2,CURRENT]}" 2>/dev/null)"}; do
        found+=("${${line%%$'\t'*}//:/\\:}:${line#*$'\t'}")
    done
    _describe -V 'git vx' found
}
if [[ $funcstack[1] == _git-vx ]]; then _git-vx "$@"; else compdef _git-vx git-vx; fi
