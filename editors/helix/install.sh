#!/bin/sh
# Adds Relay to the user's Helix settings: the language server, the parser and its queries.
set -eu
here=$(cd "$(dirname "$0")" && pwd)
grammar=$here/../../core/grammar
helix=${XDG_CONFIG_HOME:-$HOME/.config}/helix
queries=$helix/runtime/queries/relay

mkdir -p "$helix/runtime/grammars" "$queries"
cc -O2 -shared -fPIC -I "$grammar/src" "$grammar"/src/*.c -o "$helix/runtime/grammars/relay.so"
# The grammar's queries use Neovim's names for captures.
sed -e 's/@number/@constant.numeric/g; s/@boolean/@constant.builtin.boolean/g; s/@property/@attribute/g' \
  "$grammar/queries/highlights.scm" >"$queries/highlights.scm"
sed -e 's/@indent\.begin/@indent/g; s/@indent\.branch/@outdent/g; s/@indent\.[a-z]*//g' \
  "$grammar/queries/indents.scm" >"$queries/indents.scm"
if ! grep -qs '^\[language-server\.baton\]' "$helix/languages.toml"; then
  { echo; cat "$here/languages.toml"; } >>"$helix/languages.toml"
fi
