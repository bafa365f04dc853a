function __git_vx_complete
    set -l words (commandline -opc)
    set -l verb (contains -i -- vx $words; or echo 1)
    set -e words[1..$verb]
    set -l current (commandline -ct)
    git-vx __complete -- $words "$current" 2>/dev/null
end
complete -c git-vx -f -a '(__git_vx_complete)'
complete -c git -f -n '__fish_seen_subcommand_from vx' -a '(__git_vx_complete)'
