# Runs one of the plugin's actions, and shows what it said in a popup. A sleep or a close
# that works is silent.
set -u
PATH="$PATH:$HOME/.local/bin"

# Herdr names the focused pane here, which paneproof would take for the pane of its caller.
pane=${HERDR_PANE_ID-}
unset HERDR_PANE_ID

said=
if [ "$1" != check ]; then
  said=$(paneproof "$1" --format text "$pane" 2>&1) && case $1 in sleep | close) exit ;; esac
fi
exec "$HERDR_BIN_PATH" plugin pane open --plugin "$HERDR_PLUGIN_ID" --entrypoint report \
  --env "SAID=$said"
