"""The examples that this suite does not run. Each pattern is matched against "PLACE TEXT"."""

# By a test in tests/system, which must exist.
COVERED = {
    r" sudo systemctl enable --now profd\.socket$":
        "systemd/anyone_records_and_only_the_group_reads",
    r" sudo adduser \$USER profd$": "systemd/anyone_records_and_only_the_group_reads",
}

NOT_RUN = {
    r" \./dev (demo|test|package)$": ".ci/run runs it",
    r" (\./dev install|sudo apt install \./build-package/\*\.deb)$":
        "it changes the machine; tests/system/packages/check-installs does so on an overlay",
    r" \./dev bench\b": "it takes minutes, and needs an idle machine",
    r" sudo (install -Dt|systemctl) .*\bprofd(\.service\.d.*)?$":
        "it changes the machine's service; the suite 'rights' gives a daemon that capability",
    r" profctl COMMAND --help$": "that is how this suite finds each command's examples",
    r"architecture\.md:\d+ +program \+ libprofclient": "it is a diagram",
}
