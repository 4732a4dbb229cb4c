# The service that runs `tctx daemon keep-warm`: a systemd user unit, or on macOS a LaunchAgent. For install.sh.
# shellcheck shell=bash

label=tctx.keep-warm
# A service starts with next to no variables. It needs these to find the same state and tools as your terminal.
service_variables=(PATH TCTX_HOME XDG_STATE_HOME LANG)

is_macos() {
    [[ $(uname) == Darwin ]]
}

service_file() {
    if is_macos; then
        echo "$HOME/Library/LaunchAgents/$label.plist"
    else
        echo "${XDG_CONFIG_HOME:-$HOME/.config}/systemd/user/tctx.service"
    fi
}

require_service_manager() {
    is_macos || systemctl --user show-environment >/dev/null 2>&1 ||
        fail "no systemd runs for this user. Under WSL, put systemd=true below [boot] in /etc/wsl.conf. Or leave --service out"
}

systemd_word() {
    printf '"%s"' "$(sed 's/[\\"]/\\&/g; s/%/%%/g' <<<"$1")"
}

systemd_unit() {
    printf '[Unit]\nDescription=Keeps the roots that tctx trusts warm\n\n[Service]\n'
    # systemd refuses quotes in a program's name, and after the colon it expands no variable.
    printf 'ExecStart=:/bin/sh -c '\''exec "$0" daemon keep-warm'\'' %s\n' "$(systemd_word "$1")"
    for name in "${service_variables[@]}"; do
        if [[ -n ${!name:-} ]]; then printf 'Environment=%s\n' "$(systemd_word "$name=${!name}")"; fi
    done
    # The daemons may be serving an editor, and end by themselves once they are idle.
    printf 'KillMode=process\nRestart=always\nRestartSec=2\n\n[Install]\nWantedBy=default.target\n'
}

plist_string() {
    printf '<string>%s</string>' "$(sed 's/&/\&amp;/g; s/</\&lt;/g; s/>/\&gt;/g' <<<"$1")"
}

launch_agent() {
    printf '<?xml version="1.0" encoding="UTF-8"?>\n<plist version="1.0">\n<dict>\n'
    printf '  <key>Label</key><string>%s</string>\n  <key>KeepAlive</key><true/>\n' "$label"
    printf '  <key>ProgramArguments</key>\n  <array>%s<string>daemon</string><string>keep-warm</string></array>\n' \
        "$(plist_string "$1")"
    printf '  <key>EnvironmentVariables</key>\n  <dict>\n'
    for name in "${service_variables[@]}"; do
        if [[ -n ${!name:-} ]]; then printf '    <key>%s</key>%s\n' "$name" "$(plist_string "${!name}")"; fi
    done
    printf '  </dict>\n</dict>\n</plist>\n'
}

add_service() {
    local file
    file=$(service_file)
    mkdir -p "$(dirname "$file")"
    if is_macos; then
        launchctl bootout "gui/$(id -u)/$label" 2>/dev/null || true
        launch_agent "$1" >"$file"
        launchctl bootstrap "gui/$(id -u)" "$file"
    else
        systemd_unit "$1" >"$file"
        systemctl --user daemon-reload
        systemctl --user enable tctx.service
        systemctl --user restart tctx.service
    fi
}

# The manager may be gone by now, and the file must still go.
remove_service() {
    if is_macos; then
        launchctl bootout "gui/$(id -u)/$label" || true
        rm -f "$1"
    else
        systemctl --user disable --now tctx.service || true
        rm -f "$1"
        systemctl --user daemon-reload || true
    fi
}
