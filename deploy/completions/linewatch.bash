# shellcheck shell=bash
# Options come from --help, so they are those of the installed version.
_linewatch() {
  local word=${COMP_WORDS[COMP_CWORD]} choices
  case ${COMP_WORDS[COMP_CWORD - 1]} in
    --format) choices="text json html" ;;
    --source) choices="auto hardware pebs ibs spe timer" ;;
    -t | --type) choices="load store ldst" ;;
    *)
      if [ "$COMP_CWORD" -eq 1 ]; then
        choices="run top serve report list doctor --help --version"
      elif [[ $word == -* && " ${COMP_WORDS[*]:0:COMP_CWORD} " != *" -- "* ]]; then
        choices=$("$1" "${COMP_WORDS[1]}" --help 2>/dev/null | grep -oE '^  -[^ ]+' | tr , ' ')
      fi
      ;;
  esac
  mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$word")
}
complete -o default -F _linewatch linewatch
