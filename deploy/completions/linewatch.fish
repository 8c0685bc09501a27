# Options come from --help, so they are those of the installed version.
function __linewatch_options
    set -l words (commandline -opc)
    $words[1] $words[2] --help 2>/dev/null | string match -r '^  -\S+' | string trim | string split ,
end

complete -c linewatch -n __fish_use_subcommand -f -a 'run top serve report list doctor'
complete -c linewatch -n 'not __fish_use_subcommand; and string match -q -- "-*" (commandline -ct)' -f -a '(__linewatch_options)'
complete -c linewatch -l format -x -a 'text json html'
complete -c linewatch -l source -x -a 'auto hardware pebs ibs spe timer'
complete -c linewatch -s t -l type -x -a 'load store ldst'
