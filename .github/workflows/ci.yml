name: CI

on:
  pull_request:
  push:
    branches: [main]

permissions:
  contents: read

concurrency:
  group: ci-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  test:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    # .ci/run installs Debian's packages. Ubuntu has Chromium only as a snap.
    container:
      image: debian:12
      # The sandbox and Ray tests make namespaces and mounts, and the orphans of killed tests need reaping.
      options: --privileged --init --shm-size 2g
    env:
      LANG: C.UTF-8
      # PyTorch's wheels would otherwise be on the disk twice.
      PIP_NO_CACHE_DIR: "1"
    steps:
      - name: Install Python and git
        run: |
          apt-get update -qq
          DEBIAN_FRONTEND=noninteractive apt-get install -y -qq ca-certificates git procps python3-dev python3-venv
          git config --system --add safe.directory "$GITHUB_WORKSPACE"

      - name: Allow user namespaces
        # Ubuntu's kernel withholds them from a process that has dropped its capabilities.
        run: |
          setting=/proc/sys/kernel/apparmor_restrict_unprivileged_userns
          if [ -e "$setting" ]; then echo 0 > "$setting"; fi

      - uses: actions/checkout@v6
        with:
          persist-credentials: false

      - uses: mamba-org/setup-micromamba@v3
        with:
          micromamba-binary-path: /usr/local/bin/micromamba
          init-shell: none

      - run: .ci/run
