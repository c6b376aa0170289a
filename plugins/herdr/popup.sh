# Shows what an action said, or else the verdict for every pane, until Enter is pressed.
PATH="$PATH:$HOME/.local/bin"

if [ -n "${SAID-}" ]; then printf '%s\n' "$SAID"; else paneproof check; fi
printf '\nPress Enter to go back.'
read -r _
