function __edgewise_complete
    set -l typed (commandline -ct)
    set -l words (commandline -opc)
    set -e words[1]
    edgewise __complete $words "$typed" 2>/dev/null
end
complete -c edgewise -f -n '__edgewise_complete | string length -q' -a '(__edgewise_complete)'
