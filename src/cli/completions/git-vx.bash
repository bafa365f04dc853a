# Git's own completion calls _git_vx for `git vx`.
_git_vx() {
    local first=0 line
    while ((first < COMP_CWORD)) && [[ ${COMP_WORDS[first]} != vx && ${COMP_WORDS[first]} != *git-vx ]]; do
        first=$((first + 1))
    done
    COMPREPLY=()
    while IFS= read -r line; do
        line=${line%%$'\t'*}
        [[ $line == */ ]] && COMPREPLY+=("$line") || COMPREPLY+=("$line ")
    done < <(git-vx __complete -- "${COMP_WORDS[@]:first+1:COMP_CWORD-first}" 2>/dev/null)
}
complete -o nospace -F _git_vx git-vx
