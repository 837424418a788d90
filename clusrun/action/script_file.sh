# A piece (dialogue_shell.sh). Its arguments are the script's name and size, and -x for a program.
: "${scratch?}"
#: script_upload_script
make_scratch ${3:+"$3"}
file=$scratch/$1 length=$2
store() { head -c "$length" >"$file" && chmod 700 "$file"; }
ready
try "cannot store the script in ${scratch%/*}" store
took <"$file"
say "at $scratch"
